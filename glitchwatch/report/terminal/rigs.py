"""What `glitchwatch keys` does and prints."""

from collections.abc import Sequence
from pathlib import Path

from glitchwatch.daemon.keys import KeyFolder
from glitchwatch.report.terminal.console import say, say_json, warn
from glitchwatch.system.quoting import quoted


def add_rigs(folder: Path, rigs: Sequence[str]) -> None:
    keys = KeyFolder(folder)
    keys.add(rigs)
    say("Move each of these secret files to its rig:")
    for rig in rigs:
        say(f"  {keys.rig_file(rig)}")
    say("On this machine, unless the daemon is running already:")
    say(f"  glitchwatch daemon --listen tcp://0.0.0.0:5758 --keys {quoted(folder)}")
    say("On a rig, adding --relay for a game that has a hook:")
    say(f"  glitchwatch capture --connect tcp://THIS_MACHINE:5758 --key {rigs[0]}.key")


def remove_rigs(folder: Path, rigs: Sequence[str]) -> None:
    KeyFolder(folder).remove(rigs)
    say(f"No longer allowed: {', '.join(rigs)}.")


def show_rigs(folder: Path, json: bool) -> int:
    """Returns the exit code."""
    keys, problems = KeyFolder(folder), list[str]()
    keys.daemon_secret()  # raises if this is not a folder of keys
    allowed = keys.allowed(problems.append)
    for public, rig in allowed.items():
        if json:
            say_json({"rig": rig, "public": public.hex()})
        else:
            say(f"{public.hex()[:16]}  {rig}")
    if not (allowed or json):
        say("No rig is allowed. Run `glitchwatch keys add RIG`.")
    for problem in problems:
        warn(problem)
    return 2 if problems else 0
