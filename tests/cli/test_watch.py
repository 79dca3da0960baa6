import os
import shlex
import signal
import subprocess
from pathlib import Path

import pytest
from Xlib import X

from glitchwatch.cli.commands import watch as command
from glitchwatch.report.terminal.sound import FALLING_HZ, RISING_HZ, tune
from glitchwatch.store.folders import Store
from tests.capture.desk import PRIVATE, Desk
from tests.cli.programs import PATIENCE_S, next_event, started
from tests.daemon.rig import until


def next_notice(process, part):
    while part not in (text := next_event(process, "notice")["text"]):
        pass
    return text


def test_the_hotkey_saves_a_clip_that_takes_a_note_and_both_kinds_are_heard(
    x_display, tmp_path, magenta_model, glitchwatch
):
    desk, out, heard = Desk(x_display), tmp_path / "José's clips", tmp_path / "heard"
    game = desk.window("Game")
    assert not game.grab_keyboard(False, X.GrabModeAsync, X.GrabModeAsync, X.CurrentTime)
    (tmp_path / "pw-play").write_text(f'#!/bin/sh\n/bin/cat "$1" >> "{heard}"\n')
    (tmp_path / "pw-play").chmod(0o755)
    heard.touch()
    env = os.environ | {"DISPLAY": x_display, "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    flags = "--window", "game", "--fps", 5, "--model", magenta_model, "--out", out, "--json"
    with started("watch", *flags, "--sound", "--duration", "10m", env=env) as watch:
        next_notice(watch, "Press Ctrl+Shift+F8")
        subprocess.run(["xdotool", "key", "Num_Lock", "ctrl+shift+F8"], env=env, check=True)
        incident = next_event(watch, "incident")
        advice = next_notice(watch, "glitchwatch note").partition("glitchwatch ")[2]
        until(lambda: heard.read_bytes() == tune(RISING_HZ))
        game.change_attributes(background_pixel=PRIVATE)
        game.clear_area()
        desk.x.sync()
        until(lambda: heard.read_bytes() == tune(RISING_HZ) + tune(FALLING_HZ))
        assert glitchwatch(*shlex.split(advice))[0] == 0
        watch.send_signal(signal.SIGINT)
        assert watch.wait(PATIENCE_S) == 0
    manual, glitch = Store(out).listing().incidents
    assert (manual.folder, manual.record.kind) == (Path(incident["folder"]), "manual")
    assert ([note.text for note in manual.record.notes], glitch.record.notes) == (["TEXT"], [])


def test_a_hook_is_given_the_games_own_flags(glitchwatch, monkeypatch, magenta_model):
    calls = []
    monkeypatch.setattr(command, "hook_feed", lambda *given: lambda *_: calls.append(given))
    flags = "--model", magenta_model, "--hotkey", "OFF", "--fps", 12
    code, _, errors = glitchwatch("watch", *flags, "--hook", "opengl", "--", "game", "--fps", "x")
    assert calls == [("opengl", ["game", "--fps", "x"], 12)]
    assert (code, "No frame was examined" in errors, "hotkey" in errors) == (2, True, False)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("--hook opengl", "needs the game"),
        ("-- game", "add --hook opengl"),
        ("--hook opengl --monitor 0 -- game", "cannot go with"),
        ("--hook opengl --card 1 -- game", "cannot go with"),
        ("--hook opengl --hotkey ctrl -- game", "not a key combination"),
    ],
)
def test_wrong_flags_are_explained(glitchwatch, monkeypatch, arguments, complaint):
    monkeypatch.setattr(command, "hook_feed", lambda *_: pytest.fail)
    code, output, errors = glitchwatch("watch", *arguments.split())
    assert (code, output, complaint in errors) == (2, "", True)


def test_wayland_with_no_portal_gets_one_explanation(glitchwatch, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_SESSION_TYPE", "wayland")
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", f"unix:path={tmp_path}/none")
    monkeypatch.delenv("DISPLAY", raising=False)
    code, output, errors = glitchwatch("watch")
    (line,) = (output + errors).splitlines()
    assert code == 2 and all(word in line for word in ("Wayland", "X11", "--hook", "--card"))
