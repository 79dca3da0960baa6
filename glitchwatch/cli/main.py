"""The `glitchwatch` command: its subcommands, and how it ends."""

import io
import os
import sys
import traceback
from typing import Annotated

import typer

from glitchwatch import __version__
from glitchwatch.cli.commands import (
    calibrate,
    capture,
    compare,
    corpus,
    daemon,
    demo,
    doctor,
    encoder,
    evaluate,
    file,
    glitchify,
    incidents,
    issues,
    keys,
    note,
    profile,
    report,
    scan,
    soak,
    train,
    watch,
    window,
)
from glitchwatch.cli.help import hide_python_types
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.text import printable
from glitchwatch.system.heap import use_one_heap

COULD_NOT_DO_THE_JOB = 2

_BESIDE_A_GAME = (
    "app",
    "demo",
    "watch",
    "daemon",
    "capture",
    "calibrate",
    "scan",
    "soak",
    "evaluate",
)

hide_python_types()
app = typer.Typer(
    help="Watches a running game, spots rendering glitches and saves each as a clip.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for _command in (
    demo.demo,
    watch.watch,
    window.app,
    daemon.daemon,
    capture.capture,
    scan.scan,
    soak.soak,
    incidents.incidents,
    issues.issues,
    report.report,
    compare.compare,
    file.file,
    note.note,
    calibrate.calibrate,
    profile.profile,
    doctor.doctor,
    glitchify.glitchify,
    train.train,
    evaluate.evaluate,
):
    app.command()(_command)
app.add_typer(keys.keys, name="keys")
app.add_typer(corpus.corpus, name="corpus")
app.add_typer(encoder.encoder, name="encoder")


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"glitchwatch {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    context: typer.Context,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    if context.invoked_subcommand in _BESIDE_A_GAME:
        # Read when NumPy is imported. Its idle threads would spin on cores that the game wants.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        use_one_heap()


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a legacy code page cannot spell every path
            stream.reconfigure(errors="backslashreplace")
    try:
        # Typer would expand *, ~ and %NAME% on Windows, in the game's own arguments too.
        app(prog_name="glitchwatch", windows_expand_args=False)
    except (GlitchwatchError, OSError) as error:
        lines = str(error).split("\n")
        print("glitchwatch:", "\n".join(map(printable, lines)), file=sys.stderr)
        sys.exit(COULD_NOT_DO_THE_JOB)
    except Exception:  # noqa: BLE001 - Python's own exit code, 1, would mean "glitches found"
        traceback.print_exc()
        print("glitchwatch: this is a fault in glitchwatch. Please report it.", file=sys.stderr)
        sys.exit(COULD_NOT_DO_THE_JOB)
