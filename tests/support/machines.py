"""Made-up /proc, /sys and /dev trees, for GPUREADY_SYSROOT."""

import os
from pathlib import Path

from tests.support.environments import write


class Machine:
    def __init__(self, root: Path) -> None:
        self.root = root
        write(root / "etc/os-release", 'NAME="Rocky Linux"\nVERSION_ID="8.9"\n')
        write(root / "proc/cpuinfo", "processor\t: 0\nmodel name\t: Test CPU\n")
        write(root / "proc/meminfo", "MemTotal:       268435456 kB\n")
        (root / "sys/bus/pci/devices").mkdir(parents=True)
        # The loader's model looks under the root too. It gets the system's libraries, and no toolkit that ldconfig knows.
        (root / "usr").mkdir()
        for name in ("lib", "lib64", "usr/lib", "usr/lib64"):
            (root / name).symlink_to("/" + name)

    def card(self, address: str, ids: str, kind: str = "0x030200", driver: str = "") -> Path:
        folder = self.root / "sys/bus/pci/devices" / address
        vendor, device = ids.split(":")
        for name, value in {"vendor": "0x" + vendor, "device": "0x" + device, "class": kind}.items():
            write(folder / name, value + "\n")
        if driver:
            (self.root / "sys/bus/pci/drivers" / driver).mkdir(parents=True, exist_ok=True)
            (folder / "driver").symlink_to(f"../../drivers/{driver}")
        return folder

    def nvidia(self, gpus: int = 1, release: str = "550.54.15", uvm: bool = True) -> "Machine":
        banner = f"NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  {release}  Release Build\nGCC version:  gcc 8.5.0\n"
        write(self.root / "proc/driver/nvidia/version", banner)
        for index in range(gpus):
            address = f"0000:{0x1A + index:02x}:00.0"
            self.card(address, "10de:2330", driver="nvidia")
            write(
                self.root / f"proc/driver/nvidia/gpus/{address}/information",
                f"Model: \t\t NVIDIA H100\nGPU UUID: \t GPU-a{index}a{index}\n",
            )
            write(self.root / f"dev/nvidia{index}").chmod(0o666)
        if uvm:
            write(self.root / "dev/nvidia-uvm")
        return self

    def intel(self, cards: int = 2, tiles: int = 2, driver: str = "xe") -> "Machine":
        (self.root / "sys/module" / driver).mkdir(parents=True)
        for index in range(cards):
            device = self.card(f"0000:{0x18 + index:02x}:00.0", "8086:0bd5", "0x038000", driver)
            card = self.root / f"sys/class/drm/card{index + 1}"
            for tile in range(tiles):
                (device / f"tile{tile}" if driver == "xe" else card / f"gt/gt{tile}").mkdir(parents=True)
            (device / f"drm/renderD{128 + index}").mkdir(parents=True)
            card.mkdir(parents=True, exist_ok=True)
            (card / "device").symlink_to(device)
            write(self.root / f"dev/dri/renderD{128 + index}").chmod(0o666)
        return self

    def amd(self, gpus: int = 2, target: int = 90010) -> "Machine":
        nodes = self.root / "sys/devices/virtual/kfd/kfd/topology/nodes"
        write(nodes / "0/properties", "cpu_cores_count 64\nsimd_count 0\n")
        write(self.root / "dev/kfd").chmod(0o666)
        for index in range(gpus):
            self.card(f"0000:{0xC1 + index:02x}:00.0", "1002:7408", "0x038000", "amdgpu")
            values = {
                "simd_count": 8,
                "simd_per_cu": 4,
                "gfx_target_version": target,
                "location_id": (0xC1 + index) << 8,
                "drm_render_minor": 128 + index,
                "unique_id": index + 1,
            }
            write(nodes / f"{index + 1}/properties", "".join(f"{key} {value}\n" for key, value in values.items()))
            write(self.root / f"dev/dri/renderD{128 + index}").chmod(0o666)
        return self

    def gaudi(self, modules: tuple[int, ...] = (3, 2), release: str = "1.21.0-ca59b5a") -> "Machine":
        write(self.root / "sys/module/habanalabs/version", release + "\n")
        for index, module in enumerate(modules):
            device = self.card(f"0000:{0x33 + index:02x}:00.0", "1da3:1020", "0x120000", "habanalabs")
            for name, value in {
                "device_type": "GAUDI2\n",
                "module_id": f"{module}\n",
                "status": "Operational",
                "pci_addr": device.name,
            }.items():
                write(device / name, value)
            for name in f"accel{index}", f"accel_controlD{index}":
                (self.root / "sys/class/accel" / name).mkdir(parents=True)
                (self.root / "sys/class/accel" / name / "device").symlink_to(device)
            # Opening this would wait for ever.
            (self.root / "dev/accel").mkdir(parents=True, exist_ok=True)
            os.mkfifo(self.root / f"dev/accel/accel{index}")
        return self
