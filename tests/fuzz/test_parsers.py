"""The checks that atheris drives outside CI, on sound inputs that have been cut and spliced."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.fuzz.targets import MESSAGES, PROFILES, check_message, check_profile

WORDS = [b"[", b"]", b"{", b"}", b'"', b"=", b".", b"\n", b"-", b"nan", b"9" * 400, b"\\ud800"]


@st.composite
def spliced(draw, seeds):
    data = draw(st.sampled_from(seeds))
    for _ in range(draw(st.integers(1, 3))):
        at, cut = draw(st.integers(0, len(data))), draw(st.integers(0, 4))
        data = data[:at] + draw(st.binary(max_size=4) | st.sampled_from(WORDS)) + data[at + cut :]
    return data


@settings(derandomize=True, deadline=None, max_examples=200, database=None)
@given(spliced(MESSAGES))
def test_a_damaged_message_is_refused_or_usable(data):
    check_message(data)


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(data=spliced(PROFILES))
def test_a_damaged_profile_is_refused_or_usable(tmp_path_factory, data):
    check_profile(data, tmp_path_factory.getbasetemp())


@pytest.mark.parametrize(
    "text",
    [
        "x = " + "[" * 50_000,
        "x = " + "{a = " * 20_000,
        "a." * 2000 + "a = 1",
        "[" + "a." * 2000 + "a]",
        "[" + "a." * 400 + "a]",
        "sensitivity = " + "9" * 5000,
        "sensitivity = 0x" + "f" * 5000,
        "format = 0x" + "f" * 5000,
        "[[ignore]]\nbox = [0, 0, 1, 0x" + "f" * 5000 + "]",
        "#" * 300_000,
    ],
    ids=lambda text: f"{text[:16]!r}{len(text)}",
)
def test_a_profile_that_is_too_deep_or_long_is_no_crash(tmp_path, text):
    check_profile(text.encode(), tmp_path)
