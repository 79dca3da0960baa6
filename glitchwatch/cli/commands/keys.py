"""`glitchwatch keys`: who may send to a daemon over the network."""

from pathlib import Path
from typing import Annotated

import typer

from glitchwatch.cli import options

DEFAULT_KEYS = Path("glitchwatch-keys")

keys = typer.Typer(
    help="Make the keys that let test rigs send to a daemon over the network.",
    no_args_is_help=True,
)

Rigs = Annotated[list[str], typer.Argument(metavar="RIG", help="Names, like rig-1 rig-2.")]
Folder = Annotated[Path, typer.Option("--keys", metavar="DIR", help="The folder of keys.")]


@keys.command()
def add(rigs: Rigs, folder: Folder = DEFAULT_KEYS) -> None:
    """Make and allow a key for each rig, and the daemon's own the first time."""
    from glitchwatch.daemon.keys import KeyFolder
    from glitchwatch.report.terminal.console import say
    from glitchwatch.system.quoting import quoted

    made = KeyFolder(folder)
    made.add(rigs)
    say("Move each of these secret files to its rig:")
    for rig in rigs:
        say(f"  {made.rig_file(rig)}")
    say("On this machine, unless the daemon is running already:")
    say(f"  glitchwatch daemon --listen tcp://0.0.0.0:5758 --keys {quoted(folder)}")
    say("On a rig, adding --relay for a game that has a hook:")
    say(f"  glitchwatch capture --connect tcp://THIS_MACHINE:5758 --key {rigs[0]}.key")


@keys.command()
def remove(rigs: Rigs, folder: Folder = DEFAULT_KEYS) -> None:
    """Lock rigs out. A running daemon obeys within a second."""
    from glitchwatch.daemon.keys import KeyFolder
    from glitchwatch.report.terminal.console import say

    KeyFolder(folder).remove(rigs)
    say(f"No longer allowed: {', '.join(rigs)}.")


@keys.command("list")
def list_rigs(folder: Folder = DEFAULT_KEYS, json: options.Json = False) -> None:
    """Show the rigs that are allowed, and their public keys."""
    from glitchwatch.daemon.keys import KeyFolder
    from glitchwatch.report.terminal.console import say, say_json, warn

    known, problems = KeyFolder(folder), list[str]()
    known.daemon_secret()
    allowed = known.allowed(problems.append)
    for public, rig in allowed.items():
        if json:
            say_json({"rig": rig, "public": public.hex()})
        else:
            say(f"{public.hex()[:16]}  {rig}")
    if not (allowed or json):
        say("No rig is allowed. Run `glitchwatch keys add RIG`.")
    for problem in problems:
        warn(problem)
    raise typer.Exit(2 if problems else 0)
