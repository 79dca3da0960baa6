"""Recognises an incident when its file is scanned again, so that it counts once."""

from collections.abc import Hashable

from glitchwatch.store.folders import Store
from glitchwatch.store.index import Saved
from glitchwatch.store.record import IncidentRecord

_FILES = "video", "screenshot"


class Rescans:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._saved: dict[Hashable, Saved] | None = None

    def earlier(self, record: IncidentRecord) -> Saved | None:
        """One that has lost its evidence is saved again."""
        if record.source.type not in _FILES:
            return None
        if self._saved is None:
            self._saved = {_key(saved.record): saved for saved in self._store.listing().incidents}
        saved = self._saved.get(_key(record))
        return saved if saved and (saved.folder / "marked.jpg").exists() else None

    def add(self, saved: Saved) -> None:
        if self._saved is not None:
            self._saved[_key(saved.record)] = saved


def _key(record: IncidentRecord) -> Hashable:
    look = record.signature and str(record.signature.look)
    footage = record.source.name, record.source.stamp
    frames = record.first_frame, record.worst_frame
    profile = record.profile and (record.profile.sha256, record.profile.intended_sha256)
    settings = record.model.sha256, profile, record.glitchwatch
    return record.game, record.build, footage, record.kind, frames, look, settings
