import io
import json
import zipfile

import numpy as np
import pytest

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.frame import Frame
from glitchwatch.detectors.baseline.baseline import Baseline
from glitchwatch.detectors.baseline.index import Index
from tests.detectors.baseline.tours import BUILDS, baseline_bytes, build, compare, opened, pan


def with_member(data, name, change):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(file, "w") as new:
        for each in old.namelist():
            if (content := change(old.read(each)) if each == name else old.read(each)) is not None:
                new.writestr(each, content)
    return file.getvalue()


def with_fields(data, **fields):
    return with_member(data, "baseline.json", lambda text: json.dumps(json.loads(text) | fields))


def test_a_file_of_format_1_still_serves():
    baseline = Baseline([opened((BUILDS / "format-1.baseline").read_bytes())])
    result = compare(build("good-1")[:31], baseline)
    assert (result.findings, result.coverage) == ([], 1)


def test_an_hour_of_pure_noise_fits_in_200_mb():
    rng = np.random.default_rng(0)
    frames = (
        Frame(rng.integers(0, 256, (360, 640, 3), np.uint8), n * 10**9 // 4, n) for n in range(20)
    )
    data = baseline_bytes(frames)
    assert len(opened(data).contents.views) == 10 and len(data) * 720 < 200e6


DAMAGE = {
    "empty": lambda data: b"",
    "cut short": lambda data: data[: len(data) // 2],
    "a flipped byte": lambda data: data[:500] + bytes([data[500] ^ 1]) + data[501:],
    "a view is gone": lambda data: with_member(data, "views/000001.jpg", lambda _: None),
    "few thumbnails": lambda data: with_member(data, "thumbnails.rgb", lambda old: old[:-1]),
    "no JSON": lambda data: with_member(data, "baseline.json", lambda _: b"[" * 10**5),
    "no runs": lambda data: with_fields(data, runs=[]),
    "a far camera": lambda data: with_fields(
        data, views=[{"run": 0, "time_s": 0, "camera": [1e308]}] * 2
    ),
    "a word for a format": lambda data: with_fields(data, format="one"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_is_found_when_it_is_opened(damage):
    with pytest.raises(GlitchwatchError, match=r"good\.baseline is damaged.*--save-baseline"):
        opened(DAMAGE[damage](baseline_bytes(pan(1))))


def test_a_view_that_is_no_jpeg_is_damage():
    file = opened(with_member(baseline_bytes(pan(1)), "views/000000.jpg", lambda _: b"GIF89a"))
    with pytest.raises(GlitchwatchError, match="is damaged"):
        file.picture(0)


def test_a_later_format_asks_for_an_upgrade():
    with pytest.raises(GlitchwatchError, match=r"format 2.*Upgrade glitchwatch"):
        opened(with_fields(baseline_bytes(pan(1)), format=2))


def test_the_index_finds_a_near_row_among_an_hours():
    rng = np.random.default_rng(0)
    rows = (rng.normal(size=(7200, 12)) @ rng.normal(size=(12, 180))).astype(np.float32)
    index, wanted = Index(rows, np.arange(100, 7200)), range(100, 7200, 71)
    queries = rows[wanted] + rng.normal(size=(len(wanted), 180)).astype(np.float32)
    assert [index.nearest(query, 3)[0] for query in queries] == list(wanted)
    assert 5 not in index.nearest(rows[5], 3)
