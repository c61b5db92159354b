"""Made-up /proc, /sys and /dev trees, for GPUREADY_SYSROOT."""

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
