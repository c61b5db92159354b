"""Intel GPUs: the real Level Zero loader and validation layer over a test driver that runs the shipped SPIR-V."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.environments import write
from tests.support.native import compiles, link, same_calls
from tests.support.running import SOURCE, check, fake, report, run

DRIVER = Path(fake("ze")) / "ze_driver.so"
needs_loader = pytest.mark.skipif(not DRIVER.exists(), reason="needs Debian's libze-dev, PoCL and llvm-spirv-14")
TUTORIAL = "0.0,0.1,1.0,1.1"


@pytest.fixture(scope="module")
def pocl_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("pocl")


@pytest.fixture
def xpu(machine, pocl_cache):
    machine.intel()

    def checked(script, *arguments, command="check", **variables):
        layers = {
            "ZE_ENABLE_ALT_DRIVERS": DRIVER,
            "ZE_ENABLE_VALIDATION_LAYER": 1,
            "ZE_ENABLE_PARAMETER_VALIDATION": 1,
            "POCL_CACHE_DIR": pocl_cache,
            "OCL_ICD_VENDORS": "/etc/OpenCL/vendors/pocl.icd",
        }
        return report(command, *arguments, GPUREADY_SYSROOT=machine.root, FAKE_ZE=script, **layers, **variables)

    return checked


def xpu_torch(env, version="2.6.0+xpu"):
    env.torch(version, cuda=None)
    loader = link(env.prefix / "lib/libur_loader.so.0", defines=["urLoaderInit"], version="LIBUR_LOADER_0.10")
    sycl = link(env.prefix / "lib/libsycl.so.8", uses=["urLoaderInit"], needs=[loader], runpath="$ORIGIN")
    image = (
        '__attribute__((used, section("__CLANG_OFFLOAD_BUNDLE__sycl-spir64"))) static const int image[] = {0x07230203};'
    )
    link(env.site / "torch/lib/libtorch_xpu.so", needs=[sycl], rpath="$ORIGIN/../../../..", source=image)
    return env


@needs_loader
def test_the_matmul_runs_on_every_exposed_tile(xpu):
    flat = xpu("devices=0.0,0.1,1.0,1.1")
    assert (flat.status, flat.codes.count("matmul-exact")) == ("pass", 4)
    assert flat["matmul-exact"]["summary"] == "XPU 0 (card 0 tile 0): FP32 and FP64 exact"
    composite = xpu(
        "devices=0.0+1,1.0+1 idle=3 fp64=0", ZE_FLAT_DEVICE_HIERARCHY="COMPOSITE", ZE_AFFINITY_MASK=TUTORIAL
    )
    assert (composite.exit, composite.problems, composite["matmul-wrong"]["subject"]) == (
        3,
        ["fail matmul-wrong"],
        "XPU 1 (card 1 tile 1)",
    )
    assert "2 devices with 4 tiles in all" in composite.text("affinity-mask")
    assert composite["matmul-exact"]["summary"].endswith(": FP32 exact")


@needs_loader
def test_the_driver_is_compared_with_the_model(xpu):
    assert xpu("devices=1.1", command="map", ZE_AFFINITY_MASK="3").json["devices"][0] | {
        "name": 0,
        "numa_nodes": 0,
        "cores": 0,
    } == {
        "index": 0,
        "card": 1,
        "tiles": [1],
        "vendor": "intel",
        "address": "0000:19:00.0",
        "ranks": [],
        "name": 0,
        "numa_nodes": 0,
        "cores": 0,
    }
    assert xpu("devices=0.0,0.1", command="map").problems == ["warn enumeration-differs"]


@needs_loader
def test_a_crash_is_the_masks_fault_only_if_the_mask_would_cause_one(xpu):
    result = xpu("crash=zeInit", ZE_AFFINITY_MASK="0,,1")
    assert (result.exit, result["affinity-mask-crashes"]["commands"]) == (1, ["export ZE_AFFINITY_MASK=0,1"])
    assert xpu("crash=zeInit", ZE_AFFINITY_MASK="0,1").problems == ["fail driver-crashed"]


@needs_loader
def test_driver_errors(xpu):
    assert xpu("fail=zeInit:0x78000001").problems == ["fail driver-sees-no-gpu"]
    assert xpu("fail=zeInit:0x78000001", ZE_AFFINITY_MASK=TUTORIAL).problems == ["fail no-visible-device"]
    assert "libigc" in xpu("fail=zeModuleCreate:0x70020000", ZE_AFFINITY_MASK="0").text("driver-failed")


@needs_loader
def test_software_against_the_tiles(xpu, env):
    assert xpu("devices=0.0", xpu_torch(env).prefix, ZE_AFFINITY_MASK="0").status == "pass"
    assert xpu("devices=0.0", env.prefix, command="device", ZE_AFFINITY_MASK="0").json["device"] == "xpu"


@needs_loader
def test_declarations_agree_with_intels_header():
    ours = (SOURCE / "probes/level_zero/api.hpp").read_text()
    offsets = [
        (
            "DeviceProperties",
            "ze_device_properties_t",
            {
                "device_id": "deviceId",
                "flags": "flags",
                "slices": "numSlices",
                "subslices_per_slice": "numSubslicesPerSlice",
                "uuid": "uuid",
                "name": "name",
            },
        ),
        ("MemoryProperties", "ze_device_memory_properties_t", {"total_bytes": "totalSize"}),
        ("DriverProperties", "ze_driver_properties_t", {"version": "driverVersion"}),
        ("ModuleProperties", "ze_device_module_properties_t", {"flags": "flags"}),
        ("ModuleDescription", "ze_module_desc_t", {"size": "inputSize", "spirv": "pInputModule"}),
        ("KernelDescription", "ze_kernel_desc_t", {"name": "pKernelName"}),
        ("QueueDescription", "ze_command_queue_desc_t", {"first": "ordinal"}),
        ("CardProperties", "zes_device_properties_t", {"tiles": "numSubdevices"}),
    ]
    checks = "".join(
        f"static_assert(offsetof(gpuready::ze::{mine}, {a}) == offsetof({theirs}, {b}));"
        for mine, theirs, fields in offsets
        for a, b in fields.items()
    )
    checks += (
        "static_assert(sizeof(gpuready::ze::QueueGroupProperties) == sizeof(ze_command_queue_group_properties_t));"
    )
    # This header predates three calls of the management interface.
    calls = "".join(line for line in same_calls(ours, "gpuready::ze").splitlines(True) if "management_" not in line)
    compiles('#include <level_zero/zes_api.h>\n#include "probes/level_zero/api.hpp"\n' + checks + calls)


@pytest.mark.skipif(not shutil.which("ocloc"), reason="needs Debian's intel-opencl-icd")
@pytest.mark.parametrize("name", ["matmul_fp32", "matmul_fp64"])
def test_intels_compiler_takes_the_kernel(folder, name):
    subprocess.run(
        [
            "ocloc",
            "compile",
            "-q",
            "-spirv_input",
            "-file",
            SOURCE / f"kernels/level_zero/{name}.spv",
            "-device",
            "pvc",
            "-out_dir",
            folder,
        ],
        check=True,
    )
    assert name.encode() in next(folder.glob("*.bin")).read_bytes()


@pytest.mark.parametrize("driver", ["xe", "i915"])
def test_cards_and_tiles_from_sysfs(machine, driver):
    facts = check(GPUREADY_SYSROOT=machine.intel(3, 2, driver).root).json["facts"]["node"]["facts"]["level_zero"]
    assert [(card["address"], card["tiles"]) for card in facts["cards"]] == [
        (f"0000:{bus:x}:00.0", 2) for bus in (0x18, 0x19, 0x1A)
    ]


def test_render_nodes_that_may_not_be_opened(machine):
    for node in (machine.intel().root / "dev/dri").iterdir():
        node.chmod(0)
    result = check(GPUREADY_SYSROOT=machine.root, ordinary=True)
    assert (result.exit, result.problems) == (3, ["fail gpu-not-permitted"])


def test_the_tutorials_mask_on_a_node_that_is_not_here():
    node = ("--cards", 4, "--tiles", 2)
    composite = report("map", *node, "--ranks", 4, ZE_FLAT_DEVICE_HIERARCHY="COMPOSITE", ZE_AFFINITY_MASK=TUTORIAL)
    assert [
        (device["index"], device["card"], device["tiles"], device["ranks"]) for device in composite.json["devices"]
    ] == [(0, 0, [0, 1], [0, 2]), (1, 1, [0, 1], [1, 3])]
    assert composite["ranks-outnumber-devices"]["commands"] == [
        "export ZE_FLAT_DEVICE_HIERARCHY=FLAT ZE_AFFINITY_MASK=0,1,2,3"
    ]
    flat = report("map", *node, ZE_AFFINITY_MASK=TUTORIAL)
    assert (flat.exit, flat.json["devices"]) == (1, [])
    assert flat["no-visible-device"]["commands"] == [
        "export ZE_AFFINITY_MASK=0,1,2,3",
        "export ZE_FLAT_DEVICE_HIERARCHY=COMPOSITE",
    ]
    assert report("map", *node, ZE_FLAT_DEVICE_HIERARCHY="composite").problems == ["warn hierarchy-misspelt"]
    assert "| xpu:0 |   -   | |   -   | xpu:1 |" in run("map", *node, ZE_AFFINITY_MASK="0,3").stdout


@pytest.mark.parametrize(("mask", "told", "devices"), [("0,9", '"9" is dropped', 1), ("0,1x", '"1x" is read as 1', 2)])
def test_a_mask_that_the_driver_reads_otherwise(mask, told, devices):
    result = report("map", "--cards", 2, ZE_AFFINITY_MASK=mask)
    assert (result.problems, len(result.json["devices"])) == (["warn affinity-mask-misread"], devices)
    assert told in result.text("affinity-mask-misread")
    assert report("map", "--cards", 2, ZE_AFFINITY_MASK="0,1").problems == []


@pytest.mark.parametrize("mask", ["all", ",", "0.x", "9" * 5000, "\x1b[2J", "$(id)", "0," * 30000 + "x", "-", "."])
def test_no_mask_crashes_gpuready(mask):
    for result in report("map", "--cards", 2, ZE_AFFINITY_MASK=mask), check(ZE_AFFINITY_MASK=mask):
        assert len(result.problems) == 1
        assert "ZE_AFFINITY_MASK=" in result.json["findings"][0]["summary"]
    assert "\x1b" not in run("map", "--cards", 2, ZE_AFFINITY_MASK=mask).stdout


def test_a_mask_that_slurm_set_on_another_vendors_node_is_quiet():
    assert (
        check(
            ZE_AFFINITY_MASK="0,1", ROCR_VISIBLE_DEVICES="2,3", CUDA_VISIBLE_DEVICES="0", LD_LIBRARY_PATH=fake("cuda")
        ).problems
        == []
    )


def test_software_from_the_login_node(env, folder):
    pvc = (xpu_torch(env).prefix, "--gpu", "pvc")
    assert check(*pvc).status == "pass"
    assert check(env.prefix, "--gpu", "a100").problems == ["fail wrong-backend"]
    assert check(*pvc, ONEAPI_DEVICE_SELECTOR="level_zero:gpu:2")["selector-invalid"]["commands"] == [
        "export ONEAPI_DEVICE_SELECTOR=level_zero:2"
    ]
    assert check(*pvc, CCL_ROOT="/sw/compiler/intel/oneapi/ccl/2021.12", I_MPI_ROOT=folder).problems == [
        "warn root-missing"
    ]
    link(folder / "oneapi/libur_loader.so.0", defines=["urLoaderInit"], version="LIBUR_LOADER_0.11")
    assert check(*pvc, LD_LIBRARY_PATH=folder / "oneapi").problems == ["fail library-shadowed"]


def test_the_nodes_loader_needs_a_newer_libstdcxx_than_python_has(env, folder):
    newer = link(folder / "new/libstdc++.so.6", defines=["recent"], version="GLIBCXX_3.4.99")
    link(folder / "system/libze_loader.so.1", uses=["recent"], needs=[newer])
    assert check(xpu_torch(env).prefix, "--gpu", "pvc", LD_LIBRARY_PATH=folder / "system").problems == [
        "fail libstdcxx-too-old"
    ]


def test_ipex_and_torch_are_a_pair(torch_env):
    assert "whl/xpu" in check(torch_env.prefix, "--gpu", "max1550").text("wrong-backend")
    torch_env.pure("intel_extension_for_pytorch", "2.2.0")
    assert "needs torch 2.2" in check(torch_env.prefix, "--gpu", "a100").text("extension-mismatch")


def test_tensorflow_with_intels_extension_needs_no_cuda(env):
    env.tensorflow("$ORIGIN", version="2.14.0")
    env.pure("intel_extension_for_tensorflow", "2.14.0.1")
    link(env.site / "tensorflow-plugins/libitex_gpu.so")
    env.record("intel-extension-for-tensorflow-lib", "2.14.0.1.2", "tensorflow-plugins")
    assert check(env.prefix, "--gpu", "pvc").status == "pass"
    write(env.site / "tensorflow-2.14.0.dist-info/METADATA")
    (env.site / "tensorflow-2.14.0.dist-info").rename(env.site / "tensorflow-2.15.0.dist-info")
    assert check(env.prefix, "--gpu", "pvc").problems == ["fail extension-mismatch"]


@needs_loader
def test_bench_runs_the_shipped_spirv(xpu):
    result = xpu("devices=0.0", "--sizes", "70,128", "--repeats", 1, command="bench", ZE_AFFINITY_MASK="0")
    assert (result.status, [bool(size["device"]) for size in result.json["sizes"]]) == ("pass", [True, True])
    assert 64000 < result.json["largest_n"] < 66000
