"""The stills of an incident, as the bytes of their files."""

from typing import Any

import cv2
import numpy as np

from glitchwatch.core.finding import Finding
from glitchwatch.core.frame import Frame

_JPEG = (cv2.IMWRITE_JPEG_QUALITY, 90)
_HEAT_OPACITY = 0.4  # at its hottest; the glitch must stay visible under it
_HEAT_BGR = (0, 96, 255)
_BOX_BGR = (0, 255, 255)


def lossless(frame: Frame) -> bytes:
    return _encoded(".png", _bgr(frame), ())


def plain(frame: Frame) -> bytes:
    return _encoded(".jpg", _bgr(frame), _JPEG)


def marked(frame: Frame, finding: Finding, label: str) -> bytes:
    """The frame under its heat map, with the box and a label."""
    picture = _bgr(frame)
    width, height = frame.size
    if finding.heat is not None:
        weight = cv2.resize(np.clip(finding.heat, 0, 1) * np.float32(_HEAT_OPACITY), frame.size)
        tint = np.full_like(picture, _HEAT_BGR)
        picture = cv2.blendLinear(tint, picture, weight, 1 - weight)
    line = max(1, round(height / 360))
    left, top, right, bottom = finding.box
    near = round(left * width) + line, round(top * height) + line
    far = round(right * width) - line - 1, round(bottom * height) - line - 1
    cv2.rectangle(picture, near, far, (0, 0, 0), line * 2 + 1)
    cv2.rectangle(picture, near, far, _BOX_BGR, line)
    _write_label(picture, label, near, line)
    return _encoded(".jpg", picture, _JPEG)


def _write_label(picture: Any, label: str, corner: tuple[int, int], line: int) -> None:
    font, scale, margin = cv2.FONT_HERSHEY_SIMPLEX, 0.45 * line, 4 * line
    (width, height), _ = cv2.getTextSize(label, font, scale, line)
    width, height = width + 2 * margin, height + 2 * margin
    left, top = max(0, min(corner[0], picture.shape[1] - width)), max(0, corner[1] - height)
    cv2.rectangle(picture, (left, top), (left + width, top + height), _BOX_BGR, cv2.FILLED)
    origin = left + margin, top + height - margin
    cv2.putText(picture, label, origin, font, scale, (0, 0, 0), line, cv2.LINE_AA)


def _bgr(frame: Frame) -> Any:
    return cv2.cvtColor(frame.rgb(), cv2.COLOR_RGB2BGR)


def _encoded(suffix: str, picture: Any, options: tuple[int, ...]) -> bytes:
    succeeded, data = cv2.imencode(suffix, picture, options)
    if not succeeded:
        raise ValueError(f"a {picture.shape[1]}x{picture.shape[0]} picture does not fit {suffix}")
    return data.tobytes()
