"""`glitchwatch corpus`, as a user runs it. Recording needs root."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import zipfile
from functools import partial
from pathlib import Path

import av
import mss
import numpy as np
import pytest
from PIL import Image

from glitchwatch.corpus.games.recipe import known_games, load_recipe
from glitchwatch.corpus.manifest import load_corpus, read_rgb, write_picture
from glitchwatch.corpus.pictures import package_sources
from glitchwatch.corpus.recording import stills
from tests.cli.conftest import glitchwatch  # noqa: F401
from tests.corpus.small import small_corpus

VALIDATION_GAMES = """
amphetamine armagetronad berusky2 blobby bloboats blockout2 btanks csmash cube2 enigma
flight-of-the-amazon-queen freeciv freedink freedroidrpg funnyboat holotz-castle lbreakouthd
lierolibre netpanzer openttd pekka-kana-2 pinball rafkill solarwolf toppler torcs trackballs
trophy whichwayisup
"""


@pytest.fixture
def run(glitchwatch):  # noqa: F811
    return partial(glitchwatch, "corpus")


def write_recipe(path, command, faults=False):
    path.write_text(
        f'size = [320, 180]\nsplit = "test"\nsetup = ["wait 2"]\nplay = ["hold Up 0.3"]\n'
        f"[[scenes]]\ncommand = '{command}'\nfaults = {str(faults).lower()}\n"
    )
    return path


def write_video(path, frames, fps):
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", fps, {"preset": "ultrafast"})
        stream.height, stream.width = frames[0].shape[:2]
        for pixels in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
        container.mux(stream.encode(None))


def test_the_bundled_recipes_keep_their_splits():
    splits = {game: load_recipe(game).split for game in known_games()}
    held_out = {name: {g for g in splits if splits[g] == name} for name in ("validation", "test")}
    assert held_out == {
        "validation": set(VALIDATION_GAMES.split()),
        "test": {"supertuxkart", "redeclipse", "0ad", "chromium-bsu", "supertux", "wesnoth"},
    }
    assert list(splits.values()).count("train") == 56


def test_no_pictures_come_from_a_held_out_game():
    barred = [game for game in known_games() if load_recipe(game).split != "train"]
    assert [p for p in package_sources() if p.startswith(tuple(barred))] == []


def test_record_goes_on_after_a_failure_and_resumes(run, tmp_path, tiles, injector, monkeypatch):
    monkeypatch.setattr(stills, "built_injector", lambda: contextlib.nullcontext(injector))
    monkeypatch.setattr(stills, "STILL_EVERY_S", 0.4)
    broken = write_recipe(tmp_path / "broken.toml", "echo no such level; exit 3")
    good = write_recipe(tmp_path / "tiles.toml", f"{tiles} arrays", faults=True)
    words = ("--stills", 8, "--faults", 3, "--fault-time", "5m")
    code, _, errors = run("record", tmp_path / "corpus", broken, good, *words)
    assert code == 2
    assert "broken s0: The game ended with status 3. It last said: no such level" in errors
    [game] = load_corpus(tmp_path / "corpus").split("test")
    assert game.name == "tiles"
    assert len(game.stills) >= 3
    assert len(game.faults) >= 3
    assert read_rgb(game.stills[-1].path).shape == (180, 320, 3)
    assert run("record", tmp_path / "corpus", good, *words)[:2] == (
        0,
        "tiles: nothing left to record\n",
    )


def test_play_runs_a_confined_game_and_leaves_nothing_behind(tmp_path, tiles):
    recipe = write_recipe(tmp_path / "tiles.toml", f"exec {tiles} arrays-{os.getpid()}")
    command = [sys.executable, "-m", "glitchwatch", "corpus", "play", recipe]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as player:
        try:
            display = player.stdout.readline().strip().removeprefix("DISPLAY=")
            with mss.MSS(display=display) as screen:
                assert screen.grab(screen.monitors[0]).size == (320, 180)
            [game] = running(f"{tiles}\0arrays-{os.getpid()}\0")
            assert game.stat().st_uid != 0
            assert [
                line.split()[0] for line in (game / "net/dev").read_text().splitlines()[2:]
            ] == ["lo:"]
        finally:
            player.send_signal(signal.SIGTERM)
    assert player.returncode == 0
    assert not game.exists()


def running(command_line):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            if path.read_text(errors="replace") == command_line:
                found.append(path.parent)
        except OSError:
            continue
    return found


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["record", "out", "neverbal"], "no recipe for neverbal"),
        (["record", "out", "absent.toml"], "Cannot read the recipe"),
        (["play", "neverball", "--scene", "9"], "Choose from 0 to 3"),
        (["clip", "openttd", "a.mkv"], "cannot be stepped"),
        (["clip", "neverball", "a.mp4"], ".mkv"),
        (["pictures", "out", "wesnoth-data"], "No pictures are listed"),
        (["pictures", "out", "--from", "absent"], "not a folder"),
        (["add", "out", "absent"], "Cannot read absent"),
        (["add", "out", "."], "no folders"),
        (["add", "out", ".", "--split", "a=dev"], "GAME=train"),
        (["show", "out"], "not a corpus"),
    ],
)
def test_a_mistake_is_named_before_anything_is_made(run, tmp_path, words, message):
    code, _, errors = run(*words)
    assert code == 2
    assert message in errors
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("scenes = [", "not TOML"),
        ("scenes = []", "scenes"),
        ('setup = ["wait soon"]\n[[scenes]]\ncommand = "x"', "setup"),
        ('pakages = []\n[[scenes]]\ncommand = "x"', "pakages"),
        ('format = 2\nlater = true\n[[scenes]]\ncommand = "x"', "Upgrade glitchwatch"),
        ('format = "2"\n[[scenes]]\ncommand = "x"', "format: "),
        ('format = 0\n[[scenes]]\ncommand = "x"', "format: "),
        ('files = {"../x" = ""}\n[[scenes]]\ncommand = "x"', "outside"),
    ],
)
def test_a_bad_recipe_is_refused(run, tmp_path, text, message):
    (tmp_path / "mine.toml").write_text(text)
    code, _, errors = run("play", tmp_path / "mine.toml")
    assert code == 2
    assert message in errors


def test_a_recipe_without_a_format_is_in_the_first(tmp_path):
    path = write_recipe(tmp_path / "mine.toml", "x")
    unstated = load_recipe(str(path))
    path.write_text(f"format = 1\n{path.read_text()}")
    assert load_recipe(str(path)) == unstated


def test_record_says_what_the_machine_lacks(run, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    assert "needs root" in run("record", tmp_path)[2]
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "apt-get install iproute2 util-linux xdotool xvfb" in run("record", tmp_path)[2]


def test_add_samples_videos_drops_repeats_and_reports_bad_files(run, tmp_path, game_frames):
    a, b, c, d = game_frames[:4]
    footage, corpus = tmp_path / "footage", tmp_path / "corpus"
    write_picture(footage / "My Game" / "shots" / "é.png", d)
    write_picture(footage / "My Game" / "shots" / "nearly.png", d | 1)
    write_video(footage / "My Game" / "play.mp4", [a, a, b, b, a, a, c, c], fps=2)
    (footage / "My Game" / "broken.png").write_text("not a picture")
    write_picture(footage / "other" / "1.png", a)
    write_picture(footage / "Wesnoth" / "1.png", a)
    code, _, errors = run("add", corpus, footage, "--split", "Other=validation")
    assert code == 2
    assert "broken.png" in errors
    first = load_corpus(corpus)
    assert {game.name: game.split for game in first.games} == {
        "my-game": "train",
        "other": "validation",
        "wesnoth": "test",
    }
    assert [still.time_s for still in first.games[0].stills] == [0, 1, 3, 0]

    assert "already in the validation" in run("add", corpus, footage, "--split", "other=train")[2]
    assert load_corpus(corpus) == first

    write_picture(footage / "other" / "1.png", b)
    run("add", corpus, footage)
    old, new = load_corpus(corpus).games[1].stills
    assert np.array_equal(read_rgb(old.path), a)
    assert np.array_equal(read_rgb(new.path), b)


def test_pictures_leaves_out_what_looks_like_a_fault(run, tmp_path, game_frames):
    own, frame = tmp_path / "Our art", game_frames[0]
    keyed = game_frames[1].copy()
    keyed[:100] = (255, 0, 255)
    slopes = (frame[..., :2] / 255 - 0.25) * 1.5
    normals = np.dstack([slopes, np.sqrt(1 - (slopes**2).sum(axis=2).clip(max=0.5))])
    write_picture(own / "large.png", frame.repeat(4, 0).repeat(4, 1))
    write_picture(own / "repeat.png", frame.repeat(4, 0).repeat(4, 1) | 1)
    write_picture(own / "small.png", game_frames[2][:200])
    write_picture(own / "keyed.png", keyed)
    write_picture(own / "normals.png", ((normals + 1) * 127.5).clip(0, 255).astype(np.uint8))
    write_picture(own / "blank.png", np.zeros_like(frame))
    Image.fromarray(np.dstack([game_frames[3], frame[..., 0]])).save(own / "sprite.png")
    (own / "broken.jpg").write_text("not a picture")
    for _ in range(2):
        code, said, _ = run("pictures", tmp_path / "c", "--from", own, "--licence", "CC0")
        assert code == 0
        assert "1 pictures; 7 left out" in said
    corpus = load_corpus(tmp_path / "c")
    assert [read_rgb(path).shape for path in corpus.pictures] == [(1080, 1920, 3)]
    assert [(credit.source, credit.licence) for credit in corpus.credits] == [("our-art", "CC0")]


def test_pictures_are_taken_from_archives_inside_a_package(run, tmp_path, game_frames, monkeypatch):
    tree = tmp_path / "tree"
    (tree / "usr/share/games/warzone2100").mkdir(parents=True)
    with zipfile.ZipFile(tree / "usr/share/games/warzone2100/base.wz", "w") as archive:
        for name, pixels in zip(("bdrops/0.png", "page-1.png"), game_frames, strict=False):
            archive.write(write_picture(tmp_path / "x.png", pixels), f"texpages/{name}")
    (tree / "DEBIAN").mkdir(0o755)
    fields = "Package: art\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: art\n"
    (tree / "DEBIAN/control").write_text(fields)
    subprocess.run(["dpkg-deb", "--build", tree, tmp_path / "art.deb"], check=True)
    (tmp_path / "apt-get").write_text(
        f'#!/bin/sh\n[ "$2" = warzone2100-data ] && cp "{tmp_path}/art.deb" . && exit\n'
        "echo E: Unable to locate package $2 >&2; exit 100\n"
    )
    (tmp_path / "apt-get").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    code, said, errors = run("pictures", tmp_path / "c", "mate-backgrounds", "warzone2100-data")
    assert (code, said) == (2, "warzone2100-data: 1 pictures\n")
    assert "Unable to locate package mate-backgrounds" in errors
    [picture] = load_corpus(tmp_path / "c").pictures
    assert np.abs(read_rgb(picture).astype(int) - game_frames[0]).mean() < 3


def test_show_counts_and_draws_sheets(run, tmp_path, game_frames):
    small_corpus(tmp_path, game_frames, {"a": "train", "b": "test"}, stills=2)
    code, said, _ = run("show", tmp_path, "--json", "--sheets", tmp_path / "sheets")
    assert code == 0
    assert json.loads(said.splitlines()[1]) == {
        "game": "b",
        "split": "test",
        "scenes": 1,
        "stills": 2,
        "faults": {"missing_texture": 1},
        "held_out": {},
    }
    sheet = read_rgb(tmp_path / "sheets" / "a-faults.jpg").astype(int)
    assert (np.abs(sheet - (255, 0, 255)).max(axis=2) < 30).sum() > 3000
    assert run("show", tmp_path)[1].splitlines()[1].split() == ["a", "train", "2", "1"]
