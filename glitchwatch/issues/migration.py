"""Gives features to the stored examples that have none, from their incidents' pictures.

That takes 0.2 s for each, so a run does a few before each incident: those most like it. An example
whose pictures have gone is still compared by its look. No incident's folder is changed.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import cv2
import numpy as np

from glitchwatch.core.box import Box
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.frame import Pixels
from glitchwatch.issues.catalogue import Catalogue, write
from glitchwatch.issues.likeness import is_usable, likeness, looks_of
from glitchwatch.issues.signature import has_features, lacks_features, with_features
from glitchwatch.issues.stored import IssueRecord, Split
from glitchwatch.store.folders import Store
from glitchwatch.store.index import Saved
from glitchwatch.store.record import Signature

_MAX_AT_ONCE = 12


class Migration:
    """For one thread at a time."""

    def __init__(self, store: Store, catalogue: Catalogue) -> None:
        self._store, self._catalogue = store, catalogue
        self._tried: set[str] = set()  # looks

    def prepare_for(self, game: str | None, new: Signature) -> None:
        """If the folder cannot be changed now, a later run tries again."""
        if not (has_features(new) and (old := self._nearest_old(game, new))):
            return
        self._tried.update(old)
        with suppress(OSError, GlitchwatchError):
            if described := self._describe(old):
                self._rewrite(game, described)

    def _nearest_old(self, game: str | None, new: Signature) -> dict[str, Signature]:
        stored = (each for issue in self._issues(game) for each in _signatures_in(issue))
        usable = {each.look: each for each in stored if lacks_features(each) and is_usable(each)}
        if not (old := [each for look, each in usable.items() if look not in self._tried]):
            return {}
        nearest = np.argsort(-likeness(new, looks_of(old)))[:_MAX_AT_ONCE]
        return {old[index].look: old[index] for index in nearest}

    def _describe(self, old: dict[str, Signature]) -> dict[str, Signature]:
        """An example has the very same look as the incident that it was taken of."""
        described: dict[str, Signature] = {}
        for saved in self._store.listing().incidents:
            look = str(saved.record.signature and saved.record.signature.look)
            if look in old and look not in described and (pictures := _pictures_of(saved)):
                described[look] = with_features(old[look], *pictures, Box(*saved.record.box))
        return described

    def _rewrite(self, game: str | None, described: dict[str, Signature]) -> None:
        def renewed(signature: Signature) -> Signature:
            if not (lacks_features(signature) and (new := described.get(str(signature.look)))):
                return signature
            return signature.model_copy(update={"version": new.version, "features": new.features})

        with self._store.locked():
            self._catalogue.refresh()
            for issue in self._issues(game):
                if (changed := _with_signatures(issue, renewed)) != issue:
                    write(self._store, changed)
                    self._catalogue.put(changed)

    def _issues(self, game: str | None) -> list[IssueRecord]:
        return [issue for issue in self._catalogue.issues.values() if issue.game == game]


def _signatures_in(issue: IssueRecord) -> Iterator[Signature]:
    for part in issue.parts:
        yield from part.examples
        for split in part.splits:
            for signatures in (split.unlike, split.own, *split.withdrawn.values()):
                yield from signatures


def _with_signatures(issue: IssueRecord, change: Callable[[Signature], Signature]) -> IssueRecord:
    def changed(signatures: list[Signature]) -> list[Signature]:
        return [change(each) for each in signatures]

    def of_split(split: Split) -> Split:
        withdrawn = {id_: changed(examples) for id_, examples in split.withdrawn.items()}
        sides = {"unlike": changed(split.unlike), "own": changed(split.own)}
        return split.model_copy(update={**sides, "withdrawn": withdrawn})

    def of_part(part: IssueRecord) -> dict[str, Any]:
        return {"examples": changed(part.examples), "splits": [of_split(s) for s in part.splits]}

    return issue.with_parts(of_part)


def _pictures_of(saved: Saved) -> tuple[Pixels, Pixels] | None:
    worst, before = (_read(saved.folder / name) for name in ("frame.png", "before.jpg"))
    return None if worst is None or before is None else (worst, before)


def _read(path: Path) -> Pixels | None:
    with suppress(OSError, cv2.error):
        picture: Any = cv2.imdecode(np.frombuffer(path.read_bytes(), np.uint8), cv2.IMREAD_COLOR)
        return cast(Pixels, cv2.cvtColor(picture, cv2.COLOR_BGR2RGB))
    return None
