"""The README's commands on the oldest and the newest Python, with the newest dependencies."""

import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.specifiers import SpecifierSet

from tests.cli.programs import PATIENCE_S, json_lines
from tests.platforms.conftest import REPOSITORY

PROJECT = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
SUPPORTED = list(SpecifierSet(PROJECT["requires-python"]).filter(f"3.{n}" for n in range(99)))


def run(*command, code=0):
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_S)
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout + done.stderr * bool(code and not done.stdout)


@pytest.mark.parametrize("version", [SUPPORTED[0], SUPPORTED[-1]])
def test_a_fresh_install_runs_the_demo_and_scans(version, wheel, tmp_path):
    run(
        "micromamba", "create", "-y", "-c", "conda-forge", "-p", tmp_path / "p", f"python={version}"
    )
    run("p/bin/python", "-m", "venv", "venv")
    run("venv/bin/pip", "install", "--quiet", "--no-compile", wheel)
    assert "No module named 'torch'" in run("venv/bin/python", "-c", "import torch", code=1)
    build_hooks = "import glitchwatch.capture.hooks.build as b; [*map(b.build_hook, b.Hook)]"
    run("venv/bin/python", "-c", build_hooks)
    glitchwatch = "venv/bin/glitchwatch"
    for command in "doctor", "demo", "report":
        run(glitchwatch, command)
    clips = sorted(Path("glitchwatch-out/incidents").glob("*/clip.mp4"))
    assert len(clips) >= 3 and Path("glitchwatch-out/report/index.html").exists()
    (result,) = json_lines(run(glitchwatch, "scan", "--json", clips[0], code=1))
    assert Path(result["incidents"][0]["folder"], "clip.mp4").exists()
    command = glitchwatch, "scan", "--model", "paper", "--json", clips[0].with_name("frame.png")
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_S)
    (result,) = json_lines(done.stdout)
    assert (done.returncode, 0 < result["score"] < 1) == (result["glitch"], True)


@pytest.mark.parametrize("step", [-1, 1])
def test_pip_refuses_another_python_in_plain_words(wheel, step):
    minor = int(SUPPORTED[0 if step < 0 else -1].split(".")[1]) + step
    flags = "--no-deps", "--no-index", "--python-version", f"3.{minor}"
    command = [sys.executable, "-m", "pip", "download", *flags, wheel]
    refusal = subprocess.run(command, capture_output=True, text=True).stderr
    assert "requires a different Python" in refusal
