"""What NVML says of a GPU."""

import os
import shutil

import pytest

from tests.support.native import compiles, same_calls
from tests.support.running import SOURCE, TOOLKIT, case_rows, check, fake


def health(script, cuda="", **variables):
    return check(LD_LIBRARY_PATH=f"{fake('cuda')}:{fake('nvml')}", FAKE_CUDA=cuda, FAKE_NVML=script, **variables)


@pytest.mark.parametrize(
    ("script", "problem"),
    [
        ("ecc=2", "warn memory-errors"),
        ("pending=1", "warn reset-pending"),
        ("retiring=1", "warn reset-pending"),
        ("action=2", "warn reset-pending"),
        ("failed=1 pending=1", "fail memory-failing"),
        ("fail=nvmlDeviceGetHandleByPciBusId:15", "fail gpu-lost"),
        ("fail=nvmlDeviceGetTotalEccErrors:16", "fail reset-pending"),
        *[(f"reasons={bits}", "warn gpu-throttled") for bits in (0x08, 0x20, 0x48, 0x80, 0x89)],
        ("fail=nvmlDeviceGetRemappedRows:16 ecc=2", "fail reset-pending"),
        ("failed=1 ecc=2 action=1", "fail memory-failing"),
        ("fabric=1", "warn fabric-not-ready"),
        ("fabric=3 fabric_status=23", "warn fabric-not-ready"),
        ("lanes=4", "warn link-narrow"),
        ("process=4194000", "warn gpu-shared"),
        ("fail=nvmlInit:18", "warn driver-mismatch"),
    ],
)
def test_faults(script, problem):
    result = health(script)
    assert (result.problems, result.exit) == ([problem], 3 if problem.startswith("fail") else 0)
    assert result[problem.split()[1]]["owner"] == "node"


@pytest.mark.parametrize(
    "script",
    [
        "",
        f"reasons={0x116}",
        f"reasons={0x21} lanes=1",
        "lanes=8",
        "lanes=4 widest=4",
        "fabric=3",
        "fabric=3 fabric_status=3",
        "blip=8",
        "blip=32",
        "fail=nvmlDeviceGetHandleByUUID:15",
        "fail=nvmlDeviceGetHandleByPciBusId:6",
        f"process={os.getpid()}",
        "mig=1 process=4194000",
        "fail=nvmlDeviceGetRemappedRows:3 failed=1",
    ],
)
def test_what_is_normal_stays_quiet(script):
    result = health(script)
    assert (result.status, "health-normal" in result.codes) == ("pass", True)


def test_a_link_is_narrow_beside_a_wider_one_of_the_same_model():
    assert health("lanes=16,8", "devices=2")["link-narrow"]["subject"] == "GPU 1"
    assert health("lanes=8,8", "devices=2").problems == []


@pytest.mark.parametrize("row", case_rows("healthy-gpus.tsv"), ids=lambda row: row["name"])
def test_the_readings_of_real_healthy_machines(row):
    # They were idle, and gpuready reads them straight after its matmul.
    for reasons in 1, 0:
        readings = " ".join(f"{key}={row[key]}" for key in ("lanes", "widest", "fabric"))
        result = health(f"{readings} reasons={reasons}", f"devices={row['count']} name={row['name']} sms=1")
        assert (result.status, "health-normal" in result.codes) == ("pass", True), result


def test_a_gpu_is_found_by_its_address():
    assert health("ecc=0,0,5", "devices=3", CUDA_VISIBLE_DEVICES="2,0")["memory-errors"]["subject"] == "GPU 0"


def test_slurms_mps_shares_on_purpose():
    assert health("process=4194000", CUDA_MPS_ACTIVE_THREAD_PERCENTAGE=50).status == "pass"


def test_a_crash_in_an_optional_reading_blames_nobody():
    assert health("crash=nvmlDeviceGetFieldValues").status == "not_checked"


def test_it_explains_a_failed_start():
    assert "has not been started" in health("fabric=1", "fail=cuInit:802").text("fabric-not-ready")


def test_a_hang_is_pinned_on_its_call():
    assert "nvmlInit" in check(
        "--timeout", 1, LD_LIBRARY_PATH=f"{fake('cuda')}:{fake('nvml')}", FAKE_NVML="hang=nvmlInit"
    ).text("driver-hung")


def test_tensor_cores_are_proved_where_there_are_any():
    assert "tensor-core" in health("", "flip=matmul_tensor:3@0").text("matmul-wrong")
    assert "FP32 and FP64 exact" in health("", "capability=61")["matmul-exact"]["summary"]


@pytest.mark.skipif(not TOOLKIT.exists(), reason="NVIDIA's stub and header come from conda-forge")
def test_against_nvidias_header_and_stub(folder):
    compiles(
        '#include <nvml.h>\n#include "probes/cuda/nvml_api.hpp"\nusing namespace gpuready::nvml;\n'
        "static_assert(gpu_is_lost == NVML_ERROR_GPU_IS_LOST && reset_required == NVML_ERROR_RESET_REQUIRED);\n"
        "static_assert(uncorrected_errors == NVML_MEMORY_ERROR_TYPE_UNCORRECTED && volatile_count == NVML_VOLATILE_ECC);\n"
        "static_assert(recovery_action_field == NVML_FI_DEV_GET_GPU_RECOVERY_ACTION);\n"
        "static_assert(slowdowns == (nvmlClocksThrottleReasonHwSlowdown | nvmlClocksThrottleReasonSwThermalSlowdown"
        " | nvmlClocksThrottleReasonHwThermalSlowdown | nvmlClocksThrottleReasonHwPowerBrakeSlowdown));\n"
        "static_assert(sizeof(ProcessInfo) == sizeof(nvmlProcessInfo_t) && sizeof(FieldValue) == sizeof(nvmlFieldValue_t));\n"
        "static_assert(offsetof(FieldValue, status) == offsetof(nvmlFieldValue_t, nvmlReturn));\n"
        "static_assert(offsetof(FieldValue, value) == offsetof(nvmlFieldValue_t, value));\n"
        "static_assert(offsetof(FabricInfo, state) == offsetof(nvmlGpuFabricInfo_t, state));\n"
        "static_assert(offsetof(FabricInfo, status) == offsetof(nvmlGpuFabricInfo_t, status));\n"
        "static_assert(fabric_completed == NVML_GPU_FABRIC_STATE_COMPLETED && not_supported == NVML_ERROR_NOT_SUPPORTED);\n"
        + same_calls((SOURCE / "probes/cuda/nvml_api.hpp").read_text(), "gpuready::nvml"),
        f"-I{TOOLKIT}/include",
        "-DNVML_NO_UNVERSIONED_FUNC_DEFS",
    )
    shutil.copy(TOOLKIT / "lib/stubs/libnvidia-ml.so", folder / "libnvidia-ml.so.1")
    result = check(LD_LIBRARY_PATH=f"{fake('cuda')}:{folder}")
    assert (result.status, "health-normal" in result.codes) == ("pass", False)
