"""What must hold of the parsers for any bytes at all, and sound inputs to start from."""

import json
from pathlib import Path

from glitchwatch.capture.hooks.wire import to_pixels
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.profiles.file import TEMPLATE, read_profile
from glitchwatch.sdk import protocol

_EXAMPLES = json.loads((Path(__file__).parents[1] / "sdk/protocol-1.json").read_text())["examples"]
_PARTS = [[*map(bytes.fromhex, example["parts"])] for example in _EXAMPLES]
_EVERY_SETTING = """\
sensitivity = 0.7
kinds = {tearing = false, shapes = "low"}
clips.before_s = 20
[[ignore]]
name = '''map'''
box = [0.8, 0, 1, 2.5e-1]
[[calibration]]
model = "default \\u0031"
sha256 = "ab"
features = "f"
memory = "game.memory"
frames = 0x9
[calibration.thresholds]
shapes = 0.5
"""

MESSAGES = [bytes([len(header)]) + header + body for header, body in _PARTS]
PROFILES = [TEMPLATE.encode(), _EVERY_SETTING.encode(), b"format = 2026-03-14T15:29:50+01:00"]


def check_message(data):
    """The first byte is the header's length."""
    end = 1 + sum(data[:1])
    try:
        message = protocol.decode([data[1:end], data[end:]])
        if isinstance(message, protocol.FrameMessage):
            assert to_pixels(message)[0].shape[:2] == (message.height, message.width)
    except protocol.ProtocolError as error:
        assert protocol.decode(protocol.encode(error.refusal())).reason
        return
    if not isinstance(message, protocol.Unknown):
        assert protocol.decode(protocol.encode(message)) == message


def check_profile(data, folder):
    path = folder / "game.toml"
    path.write_bytes(data)
    try:
        profile = read_profile(path).profile
    except GlitchwatchError as error:
        assert str(error).startswith(str(path))
        return
    assert 0 <= profile.sensitivity <= 1
    for left, top, right, bottom in profile.ignored_boxes:
        assert 0 <= left < right <= 1 and 0 <= top < bottom <= 1
    for calibration in profile.calibrations:
        assert path.with_name(calibration.memory).parent == folder
