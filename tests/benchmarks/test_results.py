"""The results page, written from files of the shape that the commands give."""

import json

import pytest

from benchmarks import results
from glitchwatch.doctor.benchmark.figures import Figure, Outcome

RATE = {"value": 0.25, "low": 0.05, "high": 0.7, "count": 1, "total": 4}
NOTHING = {"value": None, "low": None, "high": None, "count": 0, "total": 0}
SHOWN = "0.25 [0.05, 0.70] (1/4)"


def stills():
    group = dict.fromkeys(["recall", "false_positive_rate", "right_kind"], RATE)
    group["balanced_accuracy"] = {"value": 0.9, "low": 0.8, "high": 0.95}
    corpus = dict.fromkeys(["paper_kinds", "paper_kinds_without_tearing", "faults"], group)
    corpus |= {"clean_flagged": RATE, "worst_game": "doom", "per_kind": {"shapes": group}}
    corpus |= {"per_game": {"doom": {"painted": group}}, "per_fault": {}}
    folders = {"shots": {"glitched": False, "flagged": RATE, "flagged_unseen": NOTHING}}
    figures = {"corpus": {"unseen": corpus}, "folders": folders}
    model = {"label": "default", "sha256": "ab" * 32, "figures": figures}
    settings = {"splits": ["test"], "per_kind": 30, "crf": None}
    return json.dumps({"format": 1, "settings": settings, "models": [model]})


def video():
    false = {"value": 4.0, "low": 0.5, "high": 14.4, "count": 2, "hours": 0.5}
    judged = {"false_per_hour": false, "false_per_hour_in_labelled": false}
    judged["rows"] = {"hitch": {"found": RATE}, "lasting": {"found": RATE}}
    judged["prompt_kinds"] = {"delay_s": None}
    game = {"labelled": {"duration_s": 90}, "judges": {"no_profile": judged}}
    figures = game | {"per_game": {"doom": game}}
    return json.dumps({"format": 1, "model": "default 2", "sha256": "ab" * 32, "figures": figures})


def benchmarks(short=False):
    slow = Outcome("scan", Figure("wall time", 6.0, "s", "ffmpeg", 1.0, at_most=5))
    failed = Outcome("agent", None, "There is no screen.")
    machine = {"system": "Linux", "cores": 2, "short": short, "load": 0.1}
    return "\n".join(map(json.dumps, [machine, slow.to_fields(), failed.to_fields()]))


EXPECTED = {
    stills: [
        "`--per-kind 30`",
        f"| the same in the worst game, doom | {SHOWN} | 0.10, **missed** |",
        "| the paper's ten kinds, balanced accuracy | 0.90 [0.80, 0.95] | 0.88 |",
        "| `shots` flagged, unseen games | not measured |  |",
        "by painted kind: `shapes` 1/4.",
    ],
    video: [
        "| all | 30.0 | 2 | 4 [0, 14] | 3, **missed** |",
        "| doom | 30.0 | 2 | 4 [0, 14] | 10 |",
        f"| 10 s or more | {SHOWN} | 0.80, **missed** |\n| `hitch` | {SHOWN} |  |",
    ],
    benchmarks: [
        "| `scan` | wall time | 6 s | ffmpeg: 1 | at most 5, **missed** |",
        "| `agent` |  | not measured |",
    ],
}


@pytest.fixture
def page(tmp_path):
    (copy := tmp_path / "results.md").write_bytes(results.PAGE.read_bytes())
    return copy


def rewrite(page, **texts):
    for name, text in texts.items():
        page.with_name(name).write_text(text)
    results.main([f"--page={page}", *(f"--{name}={page.with_name(name)}" for name in texts)])


@pytest.mark.parametrize("result", EXPECTED)
def test_a_file_rewrites_its_own_section_alone(page, result):
    name, before = result.__name__, page.read_text(encoding="utf-8")
    rewrite(page, **{name: result()})
    after = page.read_text(encoding="utf-8")
    assert [line for line in EXPECTED[result] if line not in after] == []
    assert after.startswith(before[: before.index(f"<!-- begin {name}")])
    assert after.endswith(before[before.index(f"<!-- end {name}") :])


@pytest.mark.parametrize(
    ("text", "reason"),
    [(benchmarks(short=True), "--short run"), (stills(), "no 'short'"), ("{", "Expecting")],
    ids=["short", "another sort", "cut"],
)
def test_a_file_that_does_not_fit_changes_nothing(page, capsys, text, reason):
    with pytest.raises(SystemExit, match="2"):
        rewrite(page, video=video(), benchmarks=text)
    assert reason in capsys.readouterr().err
    assert page.read_bytes() == results.PAGE.read_bytes()
