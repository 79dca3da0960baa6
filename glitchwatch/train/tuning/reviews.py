"""Incidents that people have confirmed or dismissed, as things to learn from."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from glitchwatch.capture.files.search import read_picture
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.kinds import ANOMALY, SINGLE_FRAME_KINDS
from glitchwatch.corpus.manifest import Fault, read_mask, read_rgb, write_picture
from glitchwatch.detectors.still.ensemble import Ensemble
from glitchwatch.issues import CONFIRMED, DISMISSED, list_issues
from glitchwatch.store.folders import Store
from glitchwatch.store.record import IncidentRecord
from glitchwatch.train.default import labels, scenery
from glitchwatch.train.default.examples import CleanStill, Example
from glitchwatch.train.default.shards import Source

Incidents = dict[str, tuple[IncidentRecord, Path]]  # record and worst frame by id, oldest first

_HELD_BACK_SHARE = 0.25
_SHARE_OF_PEAK = 0.5


@dataclass(frozen=True, slots=True)
class Reviews:
    confirmed: list[Fault]
    dismissed: list[CleanStill]


def read_reviews(
    real: Incidents, intended: Incidents, model: Ensemble, folder: Path
) -> tuple[Reviews, Reviews, int]:
    """Those to train on, the latest ones to hold back, and how many one frame cannot teach."""
    if both := sorted(real.keys() & intended.keys()):
        raise GlitchwatchError(
            f"The incident {both[0]} is under both --confirmed and --dismissed. Keep it in one."
        )
    real, intended = (
        {id_: found for id_, found in incidents.items() if "frame.png" not in found[0].pruned}
        for incidents in (real, intended)
    )
    faults = [_fault(*found, model, folder) for found in real.values() if _is_a_still(found[0])]
    clean = [
        CleanStill(write_picture(_copy_path(frame, folder), read_picture(frame)))
        for record, frame in intended.values()
        if _is_a_still(record)
    ]
    cut, clean_cut = (len(x) - int(len(x) * _HELD_BACK_SHARE) for x in (faults, clean))
    return (
        Reviews(faults[:cut], clean[:clean_cut]),
        Reviews(faults[cut:], clean[clean_cut:]),
        len(real) + len(intended) - len(faults) - len(clean),
    )


def confirmed_examples(source: Source, rng: Generator) -> Iterator[Example]:
    """A box may miss part of its glitch, so nothing in the frame is taught as clean."""
    assert isinstance(source, Fault)
    mask = read_mask(source.mask).view(np.uint8) * np.uint8(255)
    picture, mask = scenery.reframe([read_rgb(source.path), mask], rng, zoom=1.3)
    cells = labels.clean_cells()
    labels.mark(cells, source.kind, mask > 127, np.ones(mask.shape, np.bool_))
    yield Example(picture, cells)


def read_incidents(paths: Sequence[Path], verdict: str = CONFIRMED) -> Incidents:
    """Of a run's --out folder, only those whose issue was confirmed, or else dismissed."""
    found = []
    for path in paths:
        if (path / "issues").is_dir():
            found += _decided(path, verdict)
            continue
        files = [file for file in path.rglob("incident.json") if ".unfinished" not in file.parts]
        if not files:
            raise GlitchwatchError(
                f"{path} holds no incident. Give an incident's folder, or a folder of them."
            )
        found += [(IncidentRecord.read(file), file.with_name("frame.png")) for file in files]
    found.sort(key=lambda each: (each[0].wall_time, each[0].id))
    return {record.id: (record, frame) for record, frame in found}


def _decided(out: Path, verdict: str) -> list[tuple[IncidentRecord, Path]]:
    listing = list_issues(Store(out))
    if listing.problems:
        raise GlitchwatchError(listing.problems[0])
    verdicts = {
        CONFIRMED: [issue for issue in listing.issues if issue.is_confirmed],
        DISMISSED: [issue for issue in listing.issues if issue.status == DISMISSED],
    }
    if not any(verdicts.values()):
        raise GlitchwatchError(
            f"No issue in {out} is confirmed or dismissed. Decide some with `glitchwatch issues`,"
            f" or give {out / 'incidents'} to take every incident."
        )
    incidents = [saved for issue in verdicts[verdict] for saved in issue.incidents]
    return [(saved.record, saved.folder / "frame.png") for saved in incidents]


def _is_a_still(record: IncidentRecord) -> bool:
    return record.kind in (*SINGLE_FRAME_KINDS, ANOMALY)


def _copy_path(frame: Path, folder: Path, *facts: object) -> Path:
    """Every worst frame is called frame.png, and examples are cached by name."""
    content = frame.read_bytes() if frame.is_file() else b""
    return folder / f"{hashlib.sha256(content + repr(facts).encode()).hexdigest()[:16]}.png"


def _fault(record: IncidentRecord, frame: Path, model: Ensemble, folder: Path) -> Fault:
    """The glitch is where the model finds it most, within the incident's box."""
    picture = read_picture(frame)
    height, width = picture.shape[:2]
    left, top, right, bottom = np.round(np.clip(record.box, 0, 1) * (width, height, width, height))
    mask = np.zeros((height, width), np.bool_)
    mask[int(top) : int(bottom), int(left) : int(right)] = True
    (prediction,) = model.examine([picture])
    kind = record.kind if record.kind in SINGLE_FRAME_KINDS else prediction.kind
    if prediction.heat is not None and record.kind == prediction.kind and mask.any():
        heat = cv2.resize(prediction.heat, (width, height))
        mask &= heat >= heat[mask].max() * _SHARE_OF_PEAK
    copy = write_picture(_copy_path(frame, folder, kind, record.box), picture)
    saved_mask = write_picture(copy.with_stem(f"{copy.stem}-mask"), mask)
    return Fault(copy, copy, saved_mask, "confirmed", kind, float(mask.mean()))
