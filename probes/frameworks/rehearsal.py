"""Does a command's imports, and a one-element operation on a device, to see whether they really fail.

It runs in the user's Python, from 3.6 on. Its arguments are the command's first folder, and the six lists of a
RehearsalPlan, each with commas between its items.
"""

import sys

# The current folder is the command's first only if it says so.
sys.path[:] = [folder for folder in sys.path if folder]

import importlib.util  # noqa: E402
import os  # noqa: E402
from typing import Any, List  # noqa: E402


def say(*words: object) -> None:
    os.write(1, " ".join(["\ngpuready", *" ".join(map(str, words)).split()]).encode("utf-8", "replace") + b"\n")


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def use_torch(torch: Any, kind: str, index: int) -> None:
    # A sum runs PyTorch's own kernels, where a product would run cuBLAS's.
    (torch.ones(1, device=f"{kind}:{index}") + 1).item()


def use_tensorflow(tf: Any, kind: str, index: int) -> None:
    tf.config.set_soft_device_placement(False)
    with tf.device(f"/{'XPU' if kind == 'xpu' else 'GPU'}:{index}"):
        (tf.ones(1) + 1).numpy()


def use_jax(jax: Any, kind: str, index: int) -> None:
    devices = [device for device in jax.local_devices() if device.platform != "cpu"]
    if not devices:
        raise RuntimeError("JAX has only the CPU")
    float(jax.device_put(1.0, devices[index]) + 1)


def use_cupy(cupy: Any, kind: str, index: int) -> None:
    with cupy.cuda.Device(index):
        (cupy.ones(1) + 1).get()


def use_openmm(openmm: Any, kind: str, index: int) -> None:
    errors = []
    for name in "CUDA", "HIP", "OpenCL":
        system = openmm.System()
        system.addParticle(1)
        try:
            platform = openmm.Platform.getPlatformByName(name)
            context = openmm.Context(system, openmm.VerletIntegrator(1), platform, {"DeviceIndex": str(index)})
        except openmm.OpenMMException as error:
            errors.append(error)
            continue
        # OpenCL may also be a CPU's.
        if name != "OpenCL" or platform.getPropertyValue(context, "OpenCLPlatformName").startswith(("NVIDIA", "AMD")):
            return
    raise errors[0]


OPERATIONS = {"torch": use_torch, "tensorflow": use_tensorflow, "jax": use_jax, "cupy": use_cupy, "openmm": use_openmm}


def try_imports(imports: List[str]) -> bool:
    all_work = True
    for item in imports:
        module, _, name = item.partition(":")
        say("starts import", module.partition(".")[0])
        try:
            __import__(module, fromlist=[name] if name else [])
            say("worked")
        except MemoryError:
            say("untried")
        except BaseException as error:
            say("failed", describe(error))
            all_work = False
    return all_work


def is_refused(package: str, devices: List[str]) -> bool:
    """Only if every device refuses, and not for being busy."""
    say("starts operation", package)
    refusal = ""
    for device in devices:
        kind, _, index = device.partition(":")
        try:
            OPERATIONS[package](sys.modules[package], kind, int(index))
        except Exception as error:
            refusal = describe(error)
            is_busy = any(sign in refusal.lower() for sign in ("out of memory", "busy or unavail", "exhausted"))
            if is_busy or isinstance(error, (AttributeError, TypeError, LookupError, MemoryError)):
                say("untried")
                return False
        else:
            say("worked")
            return False
    say("failed", refusal)
    return True


def import_packages(names: List[str]) -> None:
    for name in names:
        try:
            spec = importlib.util.find_spec(name)
            # A lone file may be a program, which an import would run.
            if spec and spec.submodule_search_locations:
                __import__(name)
        except BaseException:
            continue


def find_rivals(rivals: List[str], others: List[str]) -> None:
    import_packages(others if rivals else [])
    say("rivals", *(name for name in rivals if name in sys.modules))


def seek(sought: List[str], others: List[str]) -> None:
    def is_found(name: str) -> bool:
        return name in sys.modules or importlib.util.find_spec(name) is not None

    for name in sought:
        if not is_found(name):
            # An earlier import may tell Python where it is.
            import_packages(others[: others.index(name)])
        say("starts import", name)
        if is_found(name):
            say("worked")
        else:
            say("failed", f"ModuleNotFoundError: No module named '{name}'")
            return


def main() -> None:
    say("started")
    folder = sys.argv[1]
    lists = ([item for item in text.split(",") if item] for text in sys.argv[2:])
    imports, operators, devices, rivals, others, sought = lists
    del sys.argv[1:]
    if folder:
        sys.path.insert(0, folder)
    if try_imports(imports) and devices:
        refused = [is_refused(name, devices) for name in operators if name in OPERATIONS and name in sys.modules]
        if any(refused):
            find_rivals(rivals, others)
    seek(sought, others)
    # A framework can take long to shut down.
    os._exit(0)


main()
