"""Asks the real driver one question and prints the answer. cuInit works once, so each is a process of its own."""

import ctypes
import json
import sys
import time
from pathlib import Path


def ask(image: str = "") -> dict[str, object]:
    cuda = ctypes.CDLL("libcuda.so.1")
    count, handle = ctypes.c_int(), ctypes.c_void_p()
    answer: dict[str, object] = {"init": cuda.cuInit(0)}
    cuda.cuDeviceGetCount(ctypes.byref(count))
    answer["devices"] = count.value
    if image:
        cuda.cuDevicePrimaryCtxRetain(ctypes.byref(handle), 0)
        cuda.cuCtxSetCurrent(handle)
        start = time.perf_counter()
        answer["load"] = cuda.cuModuleLoadDataEx(ctypes.byref(handle), Path(image).read_bytes() + b"\0", 0, None, None)
        answer["milliseconds"] = round((time.perf_counter() - start) * 1000, 2)
    return answer


if __name__ == "__main__":
    print(json.dumps(ask(*sys.argv[1:])))
