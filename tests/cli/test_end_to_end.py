"""The whole product with its shipped model, and its clips in a real browser."""

import json
import os
import shutil
import signal
import threading
import time
from contextlib import closing, contextmanager
from itertools import cycle, islice
from pathlib import Path

import cv2
import pytest
from playwright.sync_api import sync_playwright
from Xlib import X, display

from glitchwatch.capture.files.search import Video
from glitchwatch.demo.game import FOOTAGE, GLITCHES
from glitchwatch.sdk import Client
from glitchwatch.store.folders import Store
from tests.cli.programs import PATIENCE_S, next_event, run, started
from tests.pipeline.scene import MAGENTA

# Plays the clip to its end, then gives the share of magenta on show at each of the times.
PLAY_AND_LOOK = """async ([url, times]) => {
    const video = document.createElement("video");
    const next = (name) => new Promise((resolve, reject) => {
        video.addEventListener(name, resolve, {once: true});
        video.onerror = () => reject(new Error(video.error.message));
    });
    video.muted = true;
    video.src = url;
    await next("loadeddata");
    video.playbackRate = 4;
    await Promise.all([next("ended"), video.play()]);
    const canvas = new OffscreenCanvas(160, 90).getContext("2d"), shares = [];
    for (const time of times) {
        video.currentTime = time;
        await next("seeked");
        canvas.drawImage(video, 0, 0, 160, 90);
        const rgba = canvas.getImageData(0, 0, 160, 90).data;
        let count = 0;
        for (let i = 0; i < rgba.length; i += 4)
            count += rgba[i] > 200 && rgba[i + 1] < 70 && rgba[i + 2] > 200;
        shares.push(count / 160 / 90);
    }
    return {shares, duration: video.duration};
}"""


def assert_chromium_shows_the_glitch(folder, lead_s):
    """At the offset, and not `lead_s` before it."""
    found = json.loads((folder / "incident.json").read_text())
    offset_s, program = found["clip_offset_s"], shutil.which("chromium")
    assert program, "These tests need Debian's chromium package."
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program,
            args=["--allow-file-access-from-files"],
            timeout=PATIENCE_S * 1000,
        )
        page = browser.new_page()
        page.goto((folder / "incident.json").as_uri(), timeout=PATIENCE_S * 1000)
        times = [0, offset_s - lead_s, offset_s]
        seen = page.evaluate(PLAY_AND_LOOK, [(folder / "clip.mp4").as_uri(), times])
        browser.close()
    assert seen["duration"] == pytest.approx(found["clip_duration_s"], abs=0.05)
    assert [share > 0.1 for share in seen["shares"]] == [False, False, True]


def with_missing_texture(pixels):
    height, width, _ = pixels.shape
    pixels = pixels.copy()
    pixels[height // 5 : height * 3 // 5, width // 4 : width * 2 // 3] = MAGENTA
    return pixels


@contextmanager
def game_window(display_name):
    """Plays the footage in a window, back and forth. It glitches while the event is set."""
    with Video(FOOTAGE) as video:
        scene = [cv2.resize(frame.pixels, (640, 360)) for frame in islice(video.frames(), 0, 45, 3)]
    glitch, stop = threading.Event(), threading.Event()

    def play():
        for pixels in cycle(scene + scene[::-1]):
            shown = with_missing_texture(pixels) if glitch.is_set() else pixels
            bgra = cv2.cvtColor(shown, cv2.COLOR_RGB2BGRA)
            for top in range(0, 360, 90):  # a request holds 256 kB
                back.put_image(
                    pen, 0, top, 640, 90, X.ZPixmap, 24, 0, bgra[top : top + 90].tobytes()
                )
            window.copy_area(pen, back, 0, 0, 640, 360, 0, 0)
            server.sync()
            drawn.set()
            if stop.wait(0.1):
                return

    with closing(display.Display(display_name)) as server:
        window = server.screen().root.create_window(0, 0, 640, 360, 0, 24)
        window.set_wm_name("Freedoom")
        window.set_wm_class("freedoom", "freedoom")
        window.map()
        back, pen = window.create_pixmap(640, 360, 24), window.create_gc(graphics_exposures=False)
        drawn, player = threading.Event(), threading.Thread(target=play)
        player.start()
        try:
            assert drawn.wait(PATIENCE_S)
            yield glitch
        finally:
            stop.set()
            player.join()


def test_watch_saves_a_glitch_on_the_screen_as_one_incident(x_display, tmp_path):
    flags = "--window", "freedoom", "--fps", 10, "--out", tmp_path, "--json", "--duration", "10m"
    with (
        game_window(x_display) as glitch,
        started("watch", *flags, env=os.environ | {"DISPLAY": x_display}) as watch,
    ):
        # The hotkey is offered once a frame has come, so the clip starts with a clean one.
        while "to save a clip" not in next_event(watch, "notice")["text"]:
            pass
        glitch.set()
        next_event(watch, "pending")
        glitch.clear()
        incident = next_event(watch, "incident")
        watch.send_signal(signal.SIGINT)
        assert watch.wait(PATIENCE_S) == 0
    assert [saved.record.id for saved in Store(tmp_path).listing().incidents] == [incident["id"]]
    assert incident["source"]["type"] == "screen"
    assert incident["box"] == pytest.approx([1 / 4, 1 / 5, 2 / 3, 3 / 5], abs=0.2)
    assert_chromium_shows_the_glitch(Path(incident["folder"]), lead_s=0.01)


def test_720p30_through_the_sdk_keeps_its_engine_context(tmp_path):
    flags = "--listen", "tcp://127.0.0.1:0", "--out", tmp_path, "--json", "--duration", "10m"
    with started("daemon", *flags) as daemon, Video(FOOTAGE) as video:
        with Client(next_event(daemon, "listening")["address"], game="Freedoom", build="1") as game:
            assert game.wait_connected(PATIENCE_S)
            started_s = time.monotonic()
            for frame in islice(video.frames(), 150):
                game.set_context(level="MAP02", camera=[frame.sequence, 0, 41])
                if frame.sequence == 30:
                    game.mark("checkpoint", slot=2)
                glitch = 50 <= frame.sequence < 80
                pixels = with_missing_texture(frame.pixels) if glitch else frame.pixels
                time.sleep(max(0, started_s + frame.time_ns / 1e9 - time.monotonic()))
                while not game.send(pixels, time_ns=frame.time_ns) and frame.sequence == 50:
                    time.sleep(0.05)
            game.set_state("paused")  # or a long wait for the clip would be a real freeze
            incident = next_event(daemon, "incident")
        daemon.terminate()
        assert daemon.wait(PATIENCE_S) == 0
    (saved,) = Store(tmp_path).listing().incidents
    assert (incident["width"], incident["height"], incident["start_s"]) == (1280, 720, 1.667)
    assert saved.record.context == {"level": "MAP02", "camera": [50, 0, 41]}
    assert [(mark.name, mark.data) for mark in saved.record.markers] == [
        ("checkpoint", {"slot": 2})
    ]
    assert_chromium_shows_the_glitch(saved.folder, lead_s=0.01)


def test_the_demo_saves_each_staged_glitch_and_says_where(tmp_path):
    environment = {name: value for name, value in os.environ.items() if name != "DISPLAY"}
    done = run("demo", cwd=tmp_path, env=environment)
    assert done.returncode == 0, done.stderr
    saved = Store(tmp_path / "glitchwatch-out").listing().incidents
    staged_s = [glitch.frames[0] / 30 for glitch in GLITCHES]
    assert sorted(s.record.start_s for s in saved) == pytest.approx(staged_s, abs=0.25)
    kinds = [s.record.kind for s in sorted(saved, key=lambda s: s.record.start_s)]
    assert kinds == [g.kind if len(g.frames) > 1 else "flash" for g in GLITCHES]
    assert all((s.folder / "clip.mp4").exists() for s in saved)
    assert str(saved[0].folder.parent) in done.stdout.splitlines()[-1]
    assert FOOTAGE.stat().st_size < 5_000_000
