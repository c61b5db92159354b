"""As much of PyTorch as --deep and a rehearsal use, with two GPUs.

FAKE_TORCH is blind, strays, wrong, raises, crashes or hangs; or for a rehearsal refuses, full or unimportable.
FAKE_TORCH_LOG names a file that gains a line for each import.
"""

import os
import time
from types import SimpleNamespace

BEHAVIOUR = os.environ.get("FAKE_TORCH")
if "FAKE_TORCH_LOG" in os.environ:
    with open(os.environ["FAKE_TORCH_LOG"], "a") as log:
        print("imported", file=log)
if BEHAVIOUR == "unimportable":
    raise ImportError("libcudnn.so.9: cannot open shared object file")
if BEHAVIOUR == "crashes":
    os.abort()
if BEHAVIOUR == "hangs":
    time.sleep(100)
COUNT = 0 if BEHAVIOUR == "blind" or os.environ.get("CUDA_VISIBLE_DEVICES") == "-1" else 2


class tensor:
    def __init__(self, values, device):
        self.values, self.device = values, "cpu" if BEHAVIOUR == "strays" else device

    def __matmul__(self, other):
        columns = list(zip(*other.values, strict=True))
        return tensor(
            [[sum(a * b for a, b in zip(row, column, strict=True)) for column in columns] for row in self.values],
            self.device,
        )

    def __getitem__(self, index):
        return tensor(self.values[index[0]][index[1]], self.device)

    def __add__(self, number):
        if BEHAVIOUR == "refuses":
            raise RuntimeError("CUDA error: no kernel image is available for execution on the device")
        if BEHAVIOUR == "full":
            raise RuntimeError("CUDA out of memory")
        return tensor([value + number for value in self.values], self.device)

    def item(self):
        return self.values[0]

    def tolist(self):
        return self.values


def ones(count, device):
    return tensor([1] * count, device)


def conv2d(images, windows):
    if BEHAVIOUR == "raises":
        raise RuntimeError("cuDNN error:\nCUDNN_STATUS_NOT_INITIALIZED")
    image, window = images.values[0][0], windows.values[0][0]
    scale = 1.05 if BEHAVIOUR == "wrong" else 1.001
    rows = [
        [
            scale * sum(image[y + i][x + j] * window[i][j] for i in range(3) for j in range(3))
            for x in range(len(image[0]) - 2)
        ]
        for y in range(len(image) - 2)
    ]
    return tensor([[rows]], images.device)


cuda = SimpleNamespace(is_available=lambda: COUNT > 0, device_count=lambda: COUNT)
nn = SimpleNamespace(functional=SimpleNamespace(conv2d=conv2d))
