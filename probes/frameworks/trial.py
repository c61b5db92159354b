"""Has one framework do a matmul and a convolution on each of its devices. gpuready sets the inputs and marks the answers.

It runs in the user's Python, from 3.6 on, and needs nothing but the framework.
"""

import sys

# The current folder may hold a torch.py of the user's.
sys.path[:] = [folder for folder in sys.path if folder]

from typing import Any, Callable, List, Tuple  # noqa: E402

Matrix = List[List[float]]
# Each takes two matrices, and gives the device that holds the result and the result as a matrix.
Operation = Callable[[Any, Matrix, Matrix], Tuple[str, Any]]
Framework = Tuple[List[Tuple[str, Any]], Operation, Operation]


def say(*words: object) -> None:
    print("\ngpuready", *words, flush=True)


def use_torch() -> Framework:
    import torch

    say("imported")
    kind = "xpu" if not torch.cuda.is_available() and hasattr(torch, "xpu") and torch.xpu.is_available() else "cuda"
    module = getattr(torch, kind)
    names = [f"{kind}:{index}" for index in range(module.device_count() if module.is_available() else 0)]

    def matmul(device: Any, a: Matrix, b: Matrix) -> Tuple[str, Any]:
        result = torch.tensor(a, device=device) @ torch.tensor(b, device=device)
        return str(result.device), result.tolist()

    def convolve(device: Any, a: Matrix, b: Matrix) -> Tuple[str, Any]:
        result = torch.nn.functional.conv2d(torch.tensor([[a]], device=device), torch.tensor([[b]], device=device))
        return str(result.device), result[0, 0].tolist()

    return [(name, name) for name in names or ["cpu"]], matmul, convolve


def use_tensorflow() -> Framework:
    import tensorflow as tf

    say("imported")
    tf.config.set_soft_device_placement(False)
    devices = [device for device in tf.config.list_logical_devices() if device.device_type in ("GPU", "XPU")]

    def name_of(device: str) -> str:
        name = device.rpartition("device:")[2].lower()
        return "cpu" if name.startswith("cpu") else name

    def matmul(device: Any, a: Matrix, b: Matrix) -> Tuple[str, Any]:
        with tf.device(device):
            result = tf.matmul(tf.constant(a), tf.constant(b))
        return name_of(result.device), result.numpy()

    def convolve(device: Any, a: Matrix, b: Matrix) -> Tuple[str, Any]:
        with tf.device(device):
            result = tf.nn.conv2d(tf.constant(a)[None, :, :, None], tf.constant(b)[:, :, None, None], 1, "VALID")
        return name_of(result.device), result.numpy()[0, :, :, 0]

    return [(name_of(device.name), device.name) for device in devices] or [("cpu", "/device:CPU:0")], matmul, convolve


def use_jax() -> Framework:
    import jax
    import numpy

    say("imported")

    def name_of(device: Any) -> str:
        return "cpu" if device.platform == "cpu" else f"{device.platform}:{device.id}"

    def placed(result: Any) -> Tuple[str, Any]:
        device = next(iter(result.devices())) if hasattr(result, "devices") else result.device()
        return name_of(device), numpy.asarray(result).squeeze()

    def put(values: Any, device: Any) -> Any:
        return jax.device_put(numpy.array(values, "float32"), device)

    def matmul(device: Any, a: Matrix, b: Matrix) -> Tuple[str, Any]:
        return placed(put(a, device) @ put(b, device))

    def convolve(device: Any, a: Matrix, b: Matrix) -> Tuple[str, Any]:
        return placed(jax.lax.conv(put([[a]], device), put([[b]], device), (1, 1), "VALID"))

    return list({name_of(device): device for device in jax.local_devices()}.items()), matmul, convolve


def use_cupy() -> Framework:
    import cupy
    from cupyx.scipy import ndimage

    say("imported")
    try:
        count = cupy.cuda.runtime.getDeviceCount()
    except cupy.cuda.runtime.CUDARuntimeError as error:
        print("Warning:", error, file=sys.stderr)
        count = 0

    def matmul(device: Any, a: Matrix, b: Matrix) -> Tuple[str, Any]:
        with cupy.cuda.Device(device):
            result = cupy.array(a, "float32") @ cupy.array(b, "float32")
            return f"cuda:{result.device.id}", result.get()

    def convolve(device: Any, a: Matrix, b: Matrix) -> Tuple[str, Any]:
        with cupy.cuda.Device(device):
            result = ndimage.correlate(cupy.array(a, "float32"), cupy.array(b, "float32"))
            return f"cuda:{result.device.id}", result.get()[1:-1, 1:-1]

    return [(f"cuda:{index}", index) for index in range(count)], matmul, convolve


def try_imports(names: List[str]) -> None:
    for name in names:
        module, _, member = name.partition(":")
        say("starts import of", module)
        exec(f"from {module} import {member}" if member else f"import {module}", {})
    say("done")


def main() -> None:
    if not sys.argv[1]:
        names = sys.argv[2:]
        del sys.argv[1:]
        return try_imports(names)
    a, b, window = (
        [[float(word) for word in row.split()] for row in matrix.split(";")] for matrix in sys.stdin.read().splitlines()
    )
    frameworks = {"torch": use_torch, "tensorflow": use_tensorflow, "jax": use_jax, "cupy": use_cupy}
    devices, matmul, convolve = frameworks[sys.argv[1]]()
    for name, device in devices:
        for title, operation, other in ("matmul", matmul, b), ("convolution", convolve, window):
            say("starts", title, "on", name)
            holder, result = operation(device, a, other)
            say("result", title, name, holder, *(float(value) for row in result for value in row))
    say("done")


try:
    main()
except Exception as error:
    say("error", type(error).__name__ + ":", *str(error).split())
