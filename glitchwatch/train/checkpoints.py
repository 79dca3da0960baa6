"""Saves and loads the tensors that let a run resume."""

import io
from pathlib import Path
from typing import Any

import torch

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.system.atomic import write_atomically


def save(path: Path, state: object) -> None:
    """By way of memory, since torch hides a full disk behind a RuntimeError."""
    torch.save(state, buffer := io.BytesIO())
    write_atomically(path, buffer.getvalue())


def load(path: Path, device: torch.device | str = "cpu", *, mmap: bool = False) -> Any:
    try:
        return torch.load(path, map_location=device, weights_only=True, mmap=mmap)
    except Exception as error:  # torch has no one class for a damaged file
        raise GlitchwatchError(
            f"The checkpoint {path} is damaged. Delete it to repeat that part."
        ) from error
