"""Prints the figures for comparing builds."""

from collections import Counter
from collections.abc import Sequence

from benchmarks.builds.footage import Builds, ChangedRun
from benchmarks.builds.pixel_scores import caught_at, pixel_scores
from benchmarks.builds.screenshots import measure_screenshots
from benchmarks.builds.trials import Outcome, Trial, run_trial, trials_of
from glitchwatch.core.device import Device
from glitchwatch.runs.loading import load_model


def measure_videos(games: Sequence[Builds], good_runs: int) -> None:
    model = load_model("default", Device.CPU)
    good: list[tuple[Trial, Outcome]] = []
    changed: list[tuple[Trial, Outcome]] = []
    for trial in (each for builds in games for each in trials_of(builds, good_runs)):
        outcome = run_trial(model, trial)
        (changed if isinstance(trial.run, ChangedRun) else good).append((trial, outcome))
        print(f"{trial.name}: {outcome}", flush=True)
    caught = [outcome for _, outcome in changed if outcome.on_change]
    failed = sum(outcome.has_error or outcome.regressions > 0 for _, outcome in good)
    clean = sum(not (each.has_error or each.regressions or each.others) for _, each in good)
    minutes = sum(trial.run.duration_s for trial, _ in good) / 60
    print(f"changed builds caught, with the box on the change: {len(caught)} of {len(changed)}")
    print(f"  with any regression: {sum(outcome.regressions > 0 for _, outcome in changed)}")
    print(f"  as one issue: {sum(outcome.issues == 1 for outcome in caught)} of {len(caught)}")
    print(
        f"good builds with enough coverage and no regression: {len(good) - failed} of {len(good)}"
    )
    print(f"  and no incident of another kind: {clean}")
    print(f"false regressions: {sum(each.regressions for _, each in good)} in {minutes:.1f} min")
    good_scores, changed_scores = (
        [pixel_scores(trial.run.video, [run.video for run in trial.baseline]) for trial, _ in each]
        for each in (good, changed)
    )
    for name in good_scores[0]:
        scores = ([each[name] for each in some] for some in (good_scores, changed_scores))
        print(f"{name}, failing {failed} good builds: catches {caught_at(failed, *scores)}")


def measure_pictures(games: Sequence[Builds]) -> None:
    model = load_model("default", Device.CPU)
    counts = sum((measure_screenshots(model, builds) for builds in games), Counter())
    for name in dict.fromkeys(name for name, _ in counts):
        found = counts[name, True]
        print(f"{name}: a regression in {found} of {found + counts[name, False]} pairs")
