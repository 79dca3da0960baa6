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
    from glitchwatch.report.terminal.rigs import add_rigs

    add_rigs(folder, rigs)


@keys.command()
def remove(rigs: Rigs, folder: Folder = DEFAULT_KEYS) -> None:
    """Lock rigs out. A running daemon obeys within a second."""
    from glitchwatch.report.terminal.rigs import remove_rigs

    remove_rigs(folder, rigs)


@keys.command("list")
def list_rigs(folder: Folder = DEFAULT_KEYS, json: options.Json = False) -> None:
    """Show the rigs that are allowed, and their public keys."""
    from glitchwatch.report.terminal.rigs import show_rigs

    raise typer.Exit(show_rigs(folder, json))
