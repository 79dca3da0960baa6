"""The Windows zip, unpacked and run under Wine."""

import json
import os
import re
import shutil
import subprocess
import zipfile
from contextlib import contextmanager
from importlib.metadata import distributions
from pathlib import Path

import psutil
import pytest

from glitchwatch.store.folders import Store
from tests.app.tester import AppWindow, issue_titles, note_opened, opened, press_hotkey
from tests.cli.programs import PATIENCE_S, json_lines, next_event, write_magenta_model, write_video
from tests.clips.made import decode
from tests.daemon.rig import until
from tests.pipeline.scene import frames
from tests.platforms.conftest import REPOSITORY
from tests.soak.rig import cases

MAGENTA = "--model", "magenta.onnx", "--device", "cpu", "--json"


@pytest.fixture(scope="module")
def download(wheel, tmp_path_factory):
    out = tmp_path_factory.mktemp("zip")
    flags = "--wheel", wheel, "--out", out, "--level", "0"
    subprocess.run([REPOSITORY / "scripts/build-windows-zip", *flags], check=True)
    (archive,) = out.iterdir()
    return archive


@pytest.fixture(scope="module")
def installed(download, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wine")
    subprocess.run([REPOSITORY / "scripts/install-in-wine", download, folder], check=True)
    sdk = REPOSITORY / "sdk/c"
    sources = {"game": Path(__file__).with_name("game.c"), "example": sdk / "example/main.c"}
    for name, source in sources.items():
        flags = "-I", sdk, "-o", folder / f"{name}.exe", "-lws2_32", "-lgdi32"
        subprocess.run(["x86_64-w64-mingw32-gcc", source, *flags], check=True)
    return folder


class Windows:
    def __init__(self, folder):
        self.folder = folder
        self.unpacked = (folder / "unpacked").resolve()

    @contextmanager
    def started(self, *command):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        whole = [self.folder / "run", "wine", *map(str, command)]
        with subprocess.Popen(whole, encoding="cp1252", **pipes) as process:
            try:
                yield process
            finally:
                process.kill()

    def glitchwatch(self, *arguments):
        return self.started(self.unpacked / "program/python.exe", "-m", "glitchwatch", *arguments)

    def message_box(self, *command):
        """What the program says in its message box, which is then closed."""
        with self.started(*command) as program:
            reader = [self.folder / "python", Path(__file__).with_name("message_box.py")]
            pipes = {"input": b"", "capture_output": True}
            said = subprocess.run(reader, timeout=PATIENCE_S, check=True, **pipes).stdout
            assert program.wait(PATIENCE_S) == 2
        return said.decode()

    def run(self, *arguments):
        command = [self.folder / "python", "-m", "glitchwatch", *arguments]
        pipes = {"input": "", "capture_output": True, "encoding": "cp1252"}
        done = subprocess.run(command, timeout=PATIENCE_S, **pipes)
        print(said := done.stderr)
        assert "Traceback" not in said and "access violation" not in said
        return done.returncode, done.stdout


@pytest.fixture
def windows(installed, x_display, monkeypatch, tmp_path):
    monkeypatch.setenv("DISPLAY", x_display)
    monkeypatch.setenv("PATH", f"{note_opened(tmp_path).parent}:{os.environ['PATH']}")
    write_magenta_model(tmp_path / "magenta.onnx")
    for name in "game.exe", "example.exe":
        shutil.copy(installed / name, tmp_path)
    subprocess.run([installed / "run", "wineserver", "--persistent"], check=True)
    subprocess.run([installed / "run", "wineboot"], check=True)  # or its services hold our pipes
    yield Windows(installed)
    for flag in "--kill", "--wait":
        subprocess.run([installed / "run", "wineserver", flag])


def saved():
    return Store(Path("glitchwatch-out")).listing().incidents


def games():
    return [p for p in psutil.process_iter(["name", "cwd"]) if p.info["name"] == "game.exe"]


def test_doctor_and_the_demo(windows):
    code, output = windows.run("doctor", "--json")
    checks = {check["check"]: check for check in json_lines(output)}
    assert (code, checks["scan"]["status"]) == (0, "ok")
    assert checks["system"]["detail"].startswith("Windows")
    assert windows.run("demo")[0] == 0
    assert len([one for one in saved() if decode(one.folder / "clip.mp4")]) >= 3


@pytest.mark.parametrize("more", [(), ("--jobs", "2")])
def test_a_scan_with_wildcards_and_paths_outside_the_code_page(windows, more):
    Path("勇者 é").mkdir()
    write_video(Path("勇者 é/запись [1].mp4"), frames(2, [range(20, 40)], size=(320, 180)))
    code, output = windows.run("scan", "勇者 é\\*.mp4", "--out", "結果", *MAGENTA, *more)
    (result,) = json_lines(output)
    assert (code, result["path"]) == (1, "勇者 é\\запись [1].mp4")
    folder = Path(result["incidents"][0]["folder"].replace("\\", "/"))
    assert decode(folder / "clip.mp4") and (folder / "frame.png").exists()
    assert windows.run("report", "--out", "結果")[0] == 0


def test_watch_saves_a_windows_glitch_and_a_clip_on_the_hotkey(windows):
    with windows.started("game.exe", "wg" + "p" * 600):
        until(lambda: not subprocess.run(["xdotool", "search", "--name", "^Quest$"]).returncode)
        with windows.glitchwatch("watch", "--window", "Quest", *MAGENTA) as watch:
            while "to save a clip" not in next_event(watch, "notice")["text"]:
                pass
            Path("go").touch()
            found = next_event(watch, "incident")
            keys = "mousemove 100 100 click 1 key ctrl+shift+F8"
            subprocess.run(["xdotool", *keys.split()], check=True)
            while next_event(watch, "incident")["kind"] != "manual":
                pass
    assert (found["kind"], found["width"], found["height"]) == ("missing_texture", 320, 180)
    assert all(decode(one.folder / "clip.mp4") for one in saved())


def test_a_soak_survives_a_crash_a_hang_and_a_launcher_that_leaves_its_job(windows):
    typed = ["apppc", "pppph", "b", "*", "~", "%PATH%", "dw"]
    flags = "--hang-after", "4s", "--warm-up", "0", "--duration", "60s", "--min-examined", "1%"
    code, output = windows.run("soak", *flags, *MAGENTA, "--", "game.exe", *typed)
    account = json_lines(output)[-1]["soak"]
    assert (code, account["launches"], account["crashes"]) == (1, 3, 2)
    crash, hang = (one for one in saved() if one.record.crash)
    assert (crash.record.crash.exit_status, hang.record.crash.cause) == (0xC0000005, "hang")
    assert decode(crash.folder / "clip.mp4") and decode(hang.folder / "clip.mp4")
    (log,) = Path("glitchwatch-out/logs").glob("*/game.log")
    assert log.read_text().splitlines()[1:8] == typed
    assert ("crash", "failure") in cases(Path("glitchwatch-out/junit.xml"))
    assert Path("done").exists()
    until(lambda: not [game for game in games() if game.info["cwd"] == os.getcwd()])  # noqa: PTH109


def test_the_c_hook_sends_to_the_daemon(windows):
    with windows.glitchwatch("daemon", "--listen", "tcp://127.0.0.1:0", *MAGENTA) as daemon:
        address = next_event(daemon, "listening")["address"]
        with windows.started("example.exe", address):
            found = next_event(daemon, "incident")
    assert (found["game"], found["kind"]) == ("C example", "missing_texture")
    assert (found["context"]["level"], found["markers"][0]["name"]) == ("yard", "checkpoint")
    assert json.loads((saved()[0].folder / "incident.json").read_text())["id"] == found["id"]


def test_frames_go_through_memory_that_only_this_user_may_open(windows):
    script = Path(__file__).with_name("windows_memory.py")
    command = [windows.folder / "python", script, "example.exe"]
    done = subprocess.run(command, input=b"", capture_output=True, timeout=PATIENCE_S)
    assert done.returncode == 0, done.stderr.decode("cp1252")
    seen = json.loads(done.stdout)
    assert seen["access"] == [[seen["user"], "allowed"]] and seen["user"].startswith("S-1-5-21-")
    assert seen["python"] == [1, 2, 3, 4, 5]
    assert len(set(seen["c"])) == 5  # kept at once, and none written over
    assert seen["opens"] == {"in use": True, "after the kill": False}
    assert (seen["priorities"], seen["has_idled"]) == ([-2, 0], True)


def test_a_tester_double_clicks_picks_the_game_plays_and_gets_the_triage_page(windows, monkeypatch):
    for name in "PYTHONPATH", "PYTHONHOME", "TCL_LIBRARY", "TK_LIBRARY":  # of another Python
        monkeypatch.setenv(name, f"Z:{Path.cwd()}")
    for name in "numpy.py", "tkinter.py", "init.tcl":
        Path(name).write_text("not ours")
    exe, prefix = windows.unpacked / "glitchwatch.exe", windows.folder / "prefix"
    files = {file: file.stat().st_mtime_ns for file in windows.unpacked.rglob("*")}
    with windows.started(exe, "--model", "magenta.onnx"):
        window = AppWindow()
        with windows.started(exe) as second:
            assert second.wait(PATIENCE_S) == 0
        (log,) = prefix.rglob("glitchwatch.log")
        with windows.started("game.exe", "wgp"):
            window.start_watching_the_first()
            until(lambda: "to save a clip" in log.read_text())
            press_hotkey()
            until(lambda: "Pending: manual" in log.read_text())
            Path("go").touch()
            (address,) = until(opened)
        titles = issue_titles(address)
    assert {"Marked by the tester", "Missing texture at the bottom right"} <= titles
    (out,) = prefix.glob("drive_c/users/*/glitchwatch-out")
    incidents = Store(out).listing().incidents
    assert all(one.record.game == "game" and decode(one.folder / "clip.mp4") for one in incidents)
    assert "Traceback" not in log.read_text()
    # So the folder may be read-only, and may be replaced.
    assert files == {file: file.stat().st_mtime_ns for file in windows.unpacked.rglob("*")}


def test_what_stops_the_window_from_opening_is_shown(windows):
    exe = windows.unpacked / "glitchwatch.exe"
    alone = shutil.copy(exe, ".")  # as Explorer runs it from inside a zip
    assert "Extract All" in windows.message_box(alone)
    assert "勇者" in windows.message_box(exe, "--hotkey", "ctrl+勇者")


def test_the_zip_has_the_libraries_that_windows_lacks_and_none_for_wine(download, installed):
    with zipfile.ZipFile(download) as archive:
        names = archive.namelist()
    shipped = {Path(name).name.lower() for name in names}
    assert not shipped & {"bcryptprimitives.dll", "ucrtbase.dll"}
    # Wine has its own copy of the C++ runtime, so running there would not show that it is missing.
    binaries = [name for name in names if name.endswith((".dll", ".pyd", ".exe"))]
    runtime = re.compile(rb"\0((?:vcruntime|msvcp|concrt)140[\w-]*\.dll)(?=\0)")
    contents = ((installed / "unpacked" / name).read_bytes().lower() for name in binaries)
    needed = {name.decode() for content in contents for name in runtime.findall(content)}
    assert "msvcp140.dll" in needed and needed <= shipped
    assert max(map(len, names)) < 130  # half of what Explorer can unpack


def test_the_zip_has_the_licences_of_what_it_holds(installed):
    packages = installed / "windows/Lib/site-packages"
    licences = installed / "unpacked/licences"
    index = (licences / "Read me.txt").read_text()

    def text(part):
        return " ".join(file.read_text(errors="replace") for file in (licences / part).iterdir())

    for wheel in distributions(path=[str(packages)]):
        assert f"{wheel.name} {wheel.version}:" in index and len(text(wheel.name)) > 500
    assert all(library.name in index for library in packages.glob("av.libs/*.dll"))
    for part in "x264", "x265", "FFmpeg":
        assert "GNU GENERAL PUBLIC LICENSE" in text(part)
        assert re.search(rf"^{part} .*GPL.*\n(    In: .*\n)+    Source: https", index, re.M)
    assert "Netflix" in text("libvmaf") and "MACHINE LEARNING (DIRECTML)" in text("DirectML")
    assert "PYTHON SOFTWARE FOUNDATION" in text("python") and "Apache License" in text("models")
