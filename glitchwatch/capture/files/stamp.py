"""Tells whether a path holds the footage that it held before, or holds on another machine."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from glitchwatch.capture.files.unreadable import check_file
from glitchwatch.core.errors import GlitchwatchError

_SAMPLES = 16
_SAMPLE_BYTES = 16 << 10


@dataclass(frozen=True, slots=True)
class Mark:
    """The digest is of samples spread over the file, since an archive is too large to hash."""

    size_bytes: int
    digest: str

    @classmethod
    def of(cls, path: Path) -> Self | None:
        """None if it cannot be read."""
        try:
            check_file(path)
            size_bytes = path.stat().st_size
            return cls(size_bytes, _digest(path, size_bytes))
        except (GlitchwatchError, OSError):
            return None

    def fits(self, path: Path) -> bool:
        """Also if the file has grown, as one does that is still being recorded or copied."""
        try:
            check_file(path)
            return _digest(path, self.size_bytes) == self.digest
        except (GlitchwatchError, OSError):
            return False


def _digest(path: Path, size_bytes: int) -> str:
    digest = hashlib.sha256()
    length = min(size_bytes, _SAMPLE_BYTES)
    with path.open("rb", buffering=0) as file:
        for sample in range(_SAMPLES):
            file.seek((size_bytes - length) * sample // (_SAMPLES - 1))
            digest.update(file.read(length))
    return digest.hexdigest()
