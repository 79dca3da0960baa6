import json
import re
from pathlib import Path

import numpy as np
import pytest

from glitchwatch.core.device import Device
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.corpus.manifest import read_mask, read_rgb, write_picture
from glitchwatch.detectors.still.ensemble import Ensemble
from glitchwatch.detectors.still.model_file import find_model
from glitchwatch.glitchify import paint
from glitchwatch.issues import find_issue, set_status
from glitchwatch.store.folders import Store
from glitchwatch.train.default import labels
from glitchwatch.train.tuning import recipe
from glitchwatch.train.tuning.footage import read_footage
from glitchwatch.train.tuning.reviews import confirmed_examples, read_incidents, read_reviews
from tests.corpus.small import small_corpus
from tests.issues.runs import KIND_OF, Night, glitch

RECORD = json.loads((Path(__file__).parents[1] / "store/incident-1.json").read_text())


@pytest.fixture
def footage(tmp_path, game_frames):
    for number in range(20):
        shot = np.roll(game_frames[number % 4], 200 + 23 * number, axis=1)
        write_picture(tmp_path / f"Space Racer/{number:02}.png", shot)
    return tmp_path / "Space Racer"


def incident(folder, number, picture, **fields):
    name = f"20260314-1530{number:02}-3fa9c1d2"
    write_picture(folder / name / "frame.png", picture)
    when = f"2026-03-14T15:30:{number:02}.000+01:00"
    record = RECORD | {"id": name, "wall_time": when} | fields
    (folder / name / "incident.json").write_text(json.dumps(record))


def signboard(picture, number):
    """Magenta checks that this game shows on purpose."""
    shown = np.roll(picture, 31 * number, axis=1)
    checks = np.indices((120, 200)) // 20
    shown[60:180, 100:300] = (checks.sum(0) % 2)[..., None] * (255, 0, 255)
    return shown


def test_a_dismissed_look_is_learned_and_a_confirmed_glitch_is_found(
    glitchwatch,
    footage,
    tmp_path,
    game_frames,
    monkeypatch,
):
    monkeypatch.setattr(recipe, "_PHASE", recipe.Phase(600, 4, (6e-3, 0), windows=True))
    for number in range(4):
        incident(tmp_path / "intended", number, signboard(game_frames[number], number))
        bug = paint(game_frames[number], "line_pixelation", number, severity=0.9).pixels
        incident(tmp_path / "bugs", 10 + number, bug, kind="line_pixelation", box=[0, 0, 1, 1])
    incident(tmp_path / "bugs", 20, game_frames[0], kind="manual")

    code, out, _ = glitchwatch(
        *("train", footage, "--from", "default", "--effort", 0.1, "--out", "racer.onnx"),
        *("--dismissed", "intended", "--confirmed", "bugs"),
    )

    assert code == 0
    assert re.search(r"clean frames flagged +\d of 5 +\d of 5", out)
    assert re.search(r"dismissed incidents flagged +1 of 1 +0 of 1", out)
    assert re.search(r"confirmed incidents found +\d of 1 +1 of 1", out)
    assert "does not show their kind: 1." in out
    tuned = Ensemble(tmp_path / "racer.onnx", Device.CPU)
    assert (tuned.info.name, tuned.info.games[-1]) == ("racer", "Space Racer")
    findings = tuned.examine([signboard(game_frames[3], 3), bug])
    assert [predicted.glitch for predicted in findings] == [False, True]


def test_held_back_footage_is_the_last_and_is_no_partner_of_the_rest(footage, tmp_path):
    parts = read_footage(footage, tmp_path / "stills", {})
    numbers = [
        [int(still.path.name[:2]) for still in part]
        for part in (parts.training, parts.threshold, parts.held_back)
    ]
    assert numbers == [list(range(12)), [12, 13, 14], list(range(15, 20))]


def test_an_unreadable_file_is_named_and_the_rest_are_used(footage, tmp_path, capsys):
    for name in ("05a.png", "05b.mp4"):
        (footage / name).write_bytes(b"cut short")
    parts = read_footage(footage, tmp_path / "stills", {})
    assert len([*parts.training, *parts.threshold, *parts.held_back]) == 20
    assert re.findall(r"05\w\.\w+", capsys.readouterr().err) == ["05a.png", "05b.mp4"]


def test_footage_that_an_incident_shows_is_left_out(footage, tmp_path, game_frames):
    for number in (20, 21):
        write_picture(footage / f"{number}.png", signboard(game_frames[0], number))
    incident(tmp_path / "bugs", 0, read_rgb(footage / "03.png"))
    source = RECORD["source"] | {"name": "C:\\shots\\17.png"}
    incident(tmp_path / "bugs", 1, game_frames[0][::-1], source=source, start_s=0, end_s=0)
    parts = read_footage(footage, tmp_path / "stills", read_incidents([tmp_path / "bugs"]))
    kept = {int(x.path.name[:2]) for x in (*parts.training, *parts.threshold, *parts.held_back)}
    assert set(range(22)) - kept == {3, 17}


def test_a_confirmed_anomaly_teaches_its_box_and_calls_nothing_clean(tmp_path, game_frames):
    incident(tmp_path / "bugs", 0, game_frames[0], kind="anomaly", box=[0.25, 0.25, 0.75, 0.75])
    model = Ensemble("default", Device.CPU)
    (fault,) = read_reviews(read_incidents([tmp_path / "bugs"]), {}, model, tmp_path / "work")[
        0
    ].confirmed
    assert read_mask(fault.mask).mean() == 0.25
    (example,) = confirmed_examples(fault, np.random.default_rng(0))
    assert labels.glitched(example.cells).any()
    assert not (example.cells == labels.CLEAN).any()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["few", "--from", "paper"], "cannot be trained further. Use --from default"),
        (["few", "--from", "default"], "has 1 different frames, and fine-tuning needs 20"),
        (["few", "--from", "default", "--effort", "nan"], "Invalid value for '--effort'"),
        (["gone", "--from", "default"], "There is no gone"),
        (["corpus", "--from", "default"], "is a corpus, whose faults would be learned as clean"),
        (["few", "--confirmed", "bugs"], "--confirmed goes with --from only"),
        (["few", "--from", "default", "--confirmed", "few"], "few holds no incident"),
        (["few", "--from", "default", "--confirmed", "bugs", "--dismissed", "bugs"], "both"),
        (["few", "--from", "default", "--out", find_model("default")], "which --from reads"),
    ],
)
def test_bad_input_is_refused_with_its_cause(
    glitchwatch,
    tmp_path,
    game_frames,
    arguments,
    message,
):
    write_picture(tmp_path / "few/shot.png", game_frames[0])
    incident(tmp_path / "bugs", 0, game_frames[0])
    small_corpus(tmp_path / "corpus", game_frames, {"one": "train"}, stills=1)
    code, _, error = glitchwatch("train", *arguments)
    assert code == 2
    assert message in " ".join(error.split())
    assert not (tmp_path / "model.onnx").exists()


def test_a_runs_folder_gives_the_issues_that_were_decided(tmp_path):
    night, store = Night(tmp_path), Store(tmp_path)
    real, intended, _ = (night.see(glitch(colour)).record for colour in KIND_OF)
    with pytest.raises(GlitchwatchError, match="is confirmed or dismissed"):
        read_incidents([tmp_path])
    for record, status in (real, "confirmed"), (real, "resolved"), (intended, "dismissed"):
        set_status(store, find_issue(store, record.issue), status)
    assert list(read_incidents([tmp_path], "confirmed")) == [real.id]
    assert list(read_incidents([tmp_path], "dismissed")) == [intended.id]
