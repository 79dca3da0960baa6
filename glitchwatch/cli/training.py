"""What the commands that train say when a package is missing or a run is cut short."""

import contextlib
import importlib.util
from collections.abc import Iterable, Iterator
from pathlib import Path

from glitchwatch.core.errors import GlitchwatchError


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
