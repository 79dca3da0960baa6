"""Footage made by the ffmpeg program, as recorders make it."""

import subprocess

import numpy as np
import pytest

from glitchwatch.capture.files.search import Video
from glitchwatch.core.errors import GlitchwatchError

PLAY = "-f lavfi -i testsrc2=s=96x64:r=10:d=4"
SOUND = "-f lavfi -i sine=d=4:r=44100"
H264 = "-c:v libx264 -preset veryfast -pix_fmt yuv420p -g 10"


def ffmpeg(arguments, folder):
    command = ["ffmpeg", "-nostdin", "-v", "error", "-y", *arguments.split()]
    subprocess.run(command, cwd=folder, check=True)


def read_video(path, fps=None):
    with Video(path, fps) as video:
        return list(video.frames())


def read_until_error(path, match, fps=None):
    frames = []
    with pytest.raises(GlitchwatchError, match=match) as raised, Video(path, fps) as video:
        frames.extend(video.frames())
    assert path.name in str(raised.value)
    return frames


def times_ms(frames):
    return [round(frame.time_ns / 1e6) for frame in frames]


def apart(one, other):
    return np.abs(np.asarray(one, int) - other).mean()
