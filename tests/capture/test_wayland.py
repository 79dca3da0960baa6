"""What needs no desktop. tests/platforms has the rest."""

import json
import stat
import sys

import pytest

from glitchwatch.capture.picker import choose_source
from glitchwatch.capture.screen.probe import probe_capture
from glitchwatch.capture.screen.wayland import libpipewire
from glitchwatch.capture.screen.wayland.tokens import keep_token, read_tokens, token_file
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.doctor.wayland import check_wayland


@pytest.fixture(autouse=True)
def _wayland_with_no_bus(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.setenv("XDG_SESSION_TYPE", "wayland")
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", f"unix:path={tmp_path}/none")
    monkeypatch.delenv("DISPLAY", raising=False)


def test_tokens_are_private_versioned_and_replaced_one_by_one():
    keep_token("soak", "a")
    token_file().chmod(0o644)
    keep_token("window ゲーム", "b")
    keep_token("soak", "c")
    stored = {"format": 1, "tokens": {"soak": "c", "window ゲーム": "b"}}
    assert json.loads(token_file().read_bytes()) == stored
    assert [stat.S_IMODE(p.stat().st_mode) for p in (token_file(), token_file().parent)] == [
        0o600,
        0o700,
    ]
    keep_token("soak", None)
    assert read_tokens() == {"window ゲーム": "b"}


@pytest.mark.parametrize(
    "content", [b"", b"\xff", b"[]", b'{"format": "1"}', b'{"format": 1, "tokens": {"soak": 3}}']
)
def test_a_damaged_token_file_is_started_afresh(content):
    keep_token("soak", "a")
    token_file().write_bytes(content)
    assert read_tokens() == {}
    keep_token("default", "b")
    assert read_tokens() == {"default": "b"}


def test_a_later_token_file_is_refused_and_kept():
    keep_token("soak", "a")
    token_file().write_text('{"format": 2}')
    with pytest.raises(GlitchwatchError, match="later glitchwatch"):
        keep_token("soak", "b")
    assert token_file().read_text() == '{"format": 2}'


def test_a_missing_library_is_named_with_its_remedy(monkeypatch):
    monkeypatch.setattr(libpipewire, "LIBRARY", "libabsent.so.0")
    libpipewire.load.cache_clear()
    with pytest.raises(GlitchwatchError, match=r"libabsent.* not installed\. Install PipeWire"):
        choose_source(None, None, None)


def test_doctor_warns_once_of_a_desktop_that_cannot_be_captured(monkeypatch):
    capture, hotkey = check_wayland()
    assert (capture.status, hotkey.status, probe_capture()) == ("warning", "warning", [])
    assert "cannot be captured" in capture.detail and "xdg-desktop-portal" in capture.remedy
    monkeypatch.setattr(sys, "platform", "win32")
    assert not list(check_wayland())


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["watch", "--monitor", "0"], "no monitor 0"),
        (["watch", "--window", " "], "--window is empty"),
        (["watch", "--region", "1,2"], "is not left,top,width,height"),
        (["watch", "--choose-again", "--card", "1"], "--choose-again is for"),
        (["watch", "--choose-again", "--hook", "opengl", "--", "true"], "cannot go with --hook"),
        (["capture", "--choose-again", "--relay"], "cannot go with --relay"),
        (["soak", "--choose-again", "--source", "sdk", "--", "true"], "--choose-again is for"),
    ],
)
def test_bad_flags_are_refused_before_the_desktop_is_asked(
    run, monkeypatch, tmp_path, words, complaint
):
    monkeypatch.chdir(tmp_path)
    assert complaint in run(*words, code=2).err
