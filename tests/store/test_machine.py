"""Each system's answers, in the form that its tools print them."""

import sys
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from glitchwatch.store import machine

VIDEO = "System\\CurrentControlSet\\Control\\Video\\"
REGISTRY = {
    "HARDWARE\\DEVICEMAP\\VIDEO": {
        "MaxObjectNumber": 2,
        **{f"\\Device\\Video{n}": f"\\Registry\\Machine\\{VIDEO}{n // 2}" for n in range(3)},
    },
    f"{VIDEO}0": {"DriverDesc": "NVIDIA GeForce RTX 4070", "DriverVersion": "32.0.15.6094"},
    f"{VIDEO}1": {"DriverDesc": "Intel(R) UHD Graphics", "DriverVersion": "31.0.101.4502"},
}
MAC = '{"SPDisplaysDataType": [{"_name": "Apple M2", "sppci_model": "Apple M2"}]}'


def winreg(keys):
    def open_key(_, path):
        for name, values in keys.items():
            if name.lower() == path.lower():
                return nullcontext(values)
        raise FileNotFoundError(path)

    return SimpleNamespace(
        HKEY_LOCAL_MACHINE=0x80000002,
        OpenKey=open_key,
        QueryInfoKey=lambda key: (0, len(key), 0),
        EnumValue=lambda key, index: (*list(key.items())[index], 1),
        QueryValueEx=lambda key, name: (key[name], 1),
    )


@pytest.mark.parametrize(
    ("name", "output", "gpu", "driver"),
    [
        (
            "Windows",
            REGISTRY,
            "NVIDIA GeForce RTX 4070; Intel(R) UHD Graphics",
            "32.0.15.6094; 31.0.101.4502",
        ),
        ("Windows", {}, None, None),
        ("Darwin", MAC, "Apple M2", None),
        ("Linux", "NVIDIA GeForce RTX 3060, 550.54.14\n", "NVIDIA GeForce RTX 3060", "550.54.14"),
        ("Linux", "", "AMD device 0x73bf", "amdgpu 6.1"),
    ],
)
def test_gpu_and_driver(tmp_path, monkeypatch, name, output, gpu, driver):
    device = tmp_path / "card0" / "device"
    device.mkdir(parents=True)
    (device / "vendor").write_text("0x1002\n")
    (device / "device").write_text("0x73bf\n")
    (device / "driver").symlink_to(tmp_path / "amdgpu")
    monkeypatch.setitem(sys.modules, "winreg", winreg(output))
    monkeypatch.setattr(machine, "_DRM", tmp_path)
    monkeypatch.setattr(machine, "_output", lambda *_: output)
    monkeypatch.setattr(machine.shutil, "which", lambda program: program)
    monkeypatch.setattr(machine.platform, "system", lambda: name)
    monkeypatch.setattr(machine.platform, "release", lambda: "6.1")
    found = machine.this_system.__wrapped__()
    assert (found.gpu, found.driver) == (gpu, driver)
