"""The `glitchwatch` command: its subcommands, and how it ends."""

import importlib
import pkgutil
import sys
from typing import Annotated

import typer

from glitchwatch import __version__
from glitchwatch.cli import commands
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.text import printable

COULD_NOT_DO_THE_JOB = 2

app = typer.Typer(
    help="Watches a running game, spots rendering glitches and saves each as a clip.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for _module in pkgutil.iter_modules(commands.__path__):
    _command = getattr(importlib.import_module(f"{commands.__name__}.{_module.name}"), _module.name)
    if isinstance(_command, typer.Typer):
        app.add_typer(_command, name=_module.name)
    else:
        app.command()(_command)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"glitchwatch {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


def main() -> None:
    try:
        app(prog_name="glitchwatch")
    except GlitchwatchError as error:
        lines = str(error).split("\n")
        print("glitchwatch:", "\n".join(map(printable, lines)), file=sys.stderr)
        sys.exit(COULD_NOT_DO_THE_JOB)
