"""Captures one monitor on Windows through dxcam (DXGI desktop duplication)."""

import re
from typing import Any

from glitchwatch.capture.geometry import Rect
from glitchwatch.core.frame import Pixels

_DXGI_ERROR_UNSUPPORTED = -2005270524


class DuplicationError(Exception):
    """dxcam cannot capture this monitor. Its text says why."""


class Duplication:
    def __init__(self, monitor: Rect) -> None:
        self._monitor = monitor
        self._camera = _create(monitor)

    def grab(self, area: Rect) -> Pixels | None:
        """BGRA, or None with no picture yet. While access is lost it blocks, without limit."""
        inside = area.moved(-self._monitor.left, -self._monitor.top)
        # With no region, dxcam follows a change of display mode by itself.
        region = (
            None
            if area == self._monitor
            else (inside.left, inside.top, inside.right, inside.bottom)
        )
        try:
            # It repeats a still screen as mss does, but never a picture from before lost access.
            pixels: Pixels | None = self._camera.grab(region=region, new_frame_only=False)
        except Exception as error:  # COM errors share no narrower base
            raise DuplicationError(_explain(error)) from error
        return pixels

    def close(self) -> None:
        self._camera.release()


def _create(monitor: Rect) -> Any:
    try:
        import dxcam  # importing it already talks to the graphics driver

        outputs = re.findall(r"Device\[(\d+)\] Output\[(\d+)\]", dxcam.output_info())
    except Exception as error:
        raise DuplicationError(_explain(error)) from error
    cause = "it does not list this monitor"
    for device, output in outputs:  # on a laptop with two GPUs, only one of them may work
        try:
            camera = dxcam.create(
                device_idx=int(device), output_idx=int(output), output_color="BGRA"
            )
            # dxcam 0.3 has no public way to tell which monitor an output is.
            corner = camera._output.desc.DesktopCoordinates
            if (corner.left, corner.top) == (monitor.left, monitor.top):
                return camera
            camera.release()
        except Exception as error:  # noqa: BLE001
            cause = _explain(error)
    raise DuplicationError(cause)


def _explain(error: Exception) -> str:
    if _DXGI_ERROR_UNSUPPORTED in error.args:
        return (
            f"error {_DXGI_ERROR_UNSUPPORTED}, unsupported, which is usual on a laptop with two"
            " GPUs: set Python to 'Power saving' in Windows' graphics settings"
        )
    return f"{type(error).__name__}: {error}"
