"""Captures one monitor on Windows through dxcam (DXGI desktop duplication)."""

import logging
from contextlib import suppress
from typing import Any, NoReturn

from glitchwatch.capture.screen.geometry import Rect
from glitchwatch.core.frame import Pixels

LOCKED = "the screen is locked, shows a security prompt or is disconnected"

_MEANINGS = {  # of COM's error codes
    -2147024891: LOCKED,  # E_ACCESSDENIED
    -2005270488: LOCKED,  # DXGI_ERROR_SESSION_DISCONNECTED
    -2005270524: "error -2005270524, unsupported, which is usual on a laptop with two GPUs: set "
    "Python to 'Power saving' in Windows' graphics settings",
}


class DuplicationError(Exception):
    """dxcam cannot capture this monitor. Its text says why."""


class Duplication:
    """After any failure it is of no more use: close it, and make another."""

    def __init__(self, monitor: Rect) -> None:
        self._monitor = monitor
        self._camera = _create(monitor)
        # dxcam would retry for ever inside `grab`, on a device that a driver reset has removed.
        # It has no setting for that, which is one reason for pinning its version.
        self._camera._recover_output = _give_up

    def grab(self, area: Rect) -> Pixels | None:
        """BGRA, or None with no picture yet."""
        inside = area.moved(-self._monitor.left, -self._monitor.top)
        # With no region, the picture is whole even if the monitor's size has just changed.
        region = (
            None
            if area == self._monitor
            else (inside.left, inside.top, inside.right, inside.bottom)
        )
        try:
            # It repeats a still screen, as mss does.
            pixels: Pixels | None = self._camera.grab(region=region, new_frame_only=False)
        except Exception as error:  # COM errors share no narrower base
            raise DuplicationError(_explain(error)) from error
        return pixels

    def close(self) -> None:
        with suppress(Exception):  # handing a frame back to a removed device fails
            self._camera.release()


def _give_up() -> NoReturn:
    raise DuplicationError("the display mode has changed, or the graphics driver has reset")


def _create(monitor: Rect) -> Any:
    logging.getLogger("dxcam").setLevel(logging.CRITICAL)  # its lines would break the live view
    cause = "it does not list this monitor"
    try:
        import dxcam

        # Not `dxcam.create`, which keeps its first devices and monitors for ever.
        factory = dxcam.DXFactory()
    except Exception as error:
        raise DuplicationError(_explain(error)) from error
    for device, outputs in enumerate(factory.outputs):  # of a laptop's two GPUs, one may work
        for number, output in enumerate(outputs):
            corner = output.desc.DesktopCoordinates
            if (corner.left, corner.top) == (monitor.left, monitor.top):
                try:
                    return factory.create(device, number, output_color="BGRA")
                except Exception as error:  # noqa: BLE001
                    cause = _explain(error)
    raise DuplicationError(cause)


def _explain(error: Exception) -> str:
    if isinstance(error, DuplicationError):
        return str(error)
    return _MEANINGS.get(getattr(error, "hresult", 0), f"{type(error).__name__}: {error}")
