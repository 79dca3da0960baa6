"""Runs `soak` in this process, on the game that follows orders."""

import sys
from pathlib import Path
from xml.etree import ElementTree

import psutil

from glitchwatch.system.processes.subreaper import is_alive

GAME = [sys.executable, str(Path(__file__).with_name("game.py"))]


def is_gone(pid_file):
    try:
        return not is_alive(psutil.Process(int(Path(pid_file).read_text())))
    except psutil.NoSuchProcess:
        return True


def is_written(path):
    return Path(path).exists() and Path(path).stat().st_size > 0


def cases(path):
    """The class of each case in a JUnit file, with what became of it."""
    return [
        (case.get("classname").removeprefix("glitchwatch."), case[0].tag)
        for case in ElementTree.parse(path).iter("testcase")
    ]
