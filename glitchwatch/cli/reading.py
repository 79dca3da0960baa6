"""Opens --out for a command that reads what runs saved."""

from pathlib import Path

from glitchwatch.cli.options import DEFAULT_OUT
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.store.folders import Store


def existing_store(out: Path) -> Store:
    """The default folder need not exist: nothing has been found yet."""
    if not out.is_dir() and out != DEFAULT_OUT:
        raise GlitchwatchError(f"{out} is not a folder. Give the --out that the run was given.")
    return Store(out)
