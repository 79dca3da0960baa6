"""A recipe's work folder, and its word on how far it is."""

import hashlib
import sys
from pathlib import Path


def folder_for(work: Path, *settings: object) -> Path:
    """Of its own for these settings, so that no other run's steps are reused."""
    return work / hashlib.sha256(repr(settings).encode()).hexdigest()[:16]


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
