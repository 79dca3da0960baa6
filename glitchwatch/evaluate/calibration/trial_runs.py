"""Calibrates on part of each game as `calibrate` would, and judges the rest with the result."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.corpus.manifest import Fault, Game, read_rgb
from glitchwatch.detectors.calibration.fitting import Shot, fit
from glitchwatch.detectors.still.ensemble import Ensemble
from glitchwatch.detectors.still.profiled import Judge, Sight, see
from glitchwatch.evaluate.calibration.trials import Form, Trial, trials
from glitchwatch.evaluate.records import LARGE_FAULT_AREA
from glitchwatch.profiles.profile import Profile


@dataclass(frozen=True, slots=True)
class Scored:
    """The field names are those of calibration.json."""

    form: Form
    game: str
    path: str
    fault: str | None
    held_out: bool
    before: bool  # flagged with no calibration
    flagged: bool
    kind: str
    score: float


@dataclass(frozen=True, slots=True)
class Measured:
    frames: list[Scored]
    learned: list[int]  # how many frames each calibration had
    skipped: list[str]  # why each trial that could not be run was not


def files_of(game: Game) -> list[Path]:
    faults = (*game.faults, *game.held_out)
    return [*(still.path for still in game.stills), *_pictures_of(faults)]


def measure(
    root: Path,
    games: Sequence[Game],
    ensemble: Ensemble,
    profile: Profile,
    advance: Callable[[int], None],
) -> Measured:
    result = Measured([], [], [])
    for game in games:
        sights: dict[Path, Sight] = {}
        for path in files_of(game):
            (sights[path],) = see(ensemble, profile, [read_rgb(path)])
            advance(1)
        for trial in trials(game):
            try:
                judge, learned = _calibrated(trial, sights, Judge(ensemble.info, profile))
            except GlitchwatchError:
                result.skipped.append(
                    f"{game.name} has too few clean stills for one of its {trial.form} trials."
                )
            else:
                result.learned.append(learned)
                result.frames.extend(_scored(root, game, trial, sights, judge))
    return result


def _pictures_of(faults: Sequence[Fault]) -> dict[Path, Fault | None]:
    large = {fault.path: fault for fault in faults if fault.area >= LARGE_FAULT_AREA}
    return {**dict.fromkeys(fault.clean for fault in faults), **large}


def _calibrated(trial: Trial, sights: Mapping[Path, Sight], plain: Judge) -> tuple[Judge, int]:
    shots = [Shot(s.scene, s.time_s, sights[s.path].evidence) for s in trial.calibration]
    result = fit(shots, plain.info, plain.profile)
    return replace(plain, thresholds=result.thresholds), len(result.learned)


def _scored(
    root: Path, game: Game, trial: Trial, sights: Mapping[Path, Sight], judge: Judge
) -> Iterator[Scored]:
    plain = Judge(judge.info, judge.profile)
    tested = {**dict.fromkeys(still.path for still in trial.stills), **_pictures_of(trial.faults)}
    for path, fault in tested.items():
        sight = sights[path]
        prediction = judge.prediction(sight)
        yield Scored(
            form=trial.form,
            game=game.name,
            path=path.relative_to(root).as_posix(),
            fault=fault.name if fault else None,
            held_out=fault in game.held_out,
            before=plain.prediction(sight).glitch,
            flagged=prediction.glitch,
            kind=prediction.kind,
            score=round(prediction.score, 4),
        )
