"""As much of PyTorch as --deep uses, with two GPUs. FAKE_TORCH is blind, strays, wrong, raises, crashes or hangs."""

import os
import time
from types import SimpleNamespace

BEHAVIOUR = os.environ.get("FAKE_TORCH")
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

    def tolist(self):
        return self.values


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
