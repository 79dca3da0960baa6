"""What the commands that train say of a missing package, a bad number or a run cut short."""

import contextlib
import importlib.util
import math
from collections.abc import Iterable, Iterator
from pathlib import Path

import typer

from glitchwatch.core.errors import GlitchwatchError


def a_number(value: float | None) -> float | None:
    if value is not None and math.isnan(value):  # it passes every test of range
        raise typer.BadParameter("Give a number.")
    return value


def require_train_extra(modules: Iterable[str]) -> None:
    if missing := [name for name in modules if not importlib.util.find_spec(name)]:
        raise GlitchwatchError(
            f"Training needs {', '.join(missing)}. Install glitchwatch with its `train` extra."
        )


@contextlib.contextmanager
def resumable(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise GlitchwatchError(
            f"Training stopped at {error.filename or folder}: {error.strerror or error}. "
            "Mend that, and run the same command to resume."
        ) from error
    except KeyboardInterrupt:
        raise GlitchwatchError("Interrupted. Run the same command to resume.") from None
