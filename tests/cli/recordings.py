"""For tests that record real play with FFmpeg, and scan it."""

import pytest

H264 = "-c:v libx264 -preset veryfast -pix_fmt yuv420p"


def spans(result):
    return [(found["start_s"], found["end_s"]) for found in result["incidents"]]


def near(*spans):
    return [pytest.approx(span, abs=0.25) for span in spans]
