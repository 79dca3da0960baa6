import pytest

from glitchwatch.pipeline.coverage import Coverage
from glitchwatch.report import wording
from glitchwatch.store.record import Source, StreamRecord


def stream(share, examined_s=0):
    source = Source(type="video" if examined_s else "screenshot", name="", stream=1)
    seen = {"duration_s": examined_s, "examined_s": examined_s, "frames": 1, "frames_examined": 1}
    empty = StreamRecord.of(source, None, None, Coverage())
    return empty.model_copy(update=seen | {"baseline_coverage": share})


@pytest.mark.parametrize(
    ("streams", "shares"),
    [
        ([stream(None, 10), stream(None)], ""),
        ([stream(1, 90), stream(0.3, 10)], "93% of that time."),
        ([stream(0.999, 10)], "99% of that time."),
        ([stream(0, 10)], "0% of that time."),
        ([stream(1, 10), stream(None, 10)], "50% of that time."),
        ([stream(1), stream(1), stream(0)], "66% of the pictures."),
        ([stream(0.5, 10), stream(1)], "50% of that time and 100% of the pictures."),
    ],
)
def test_baseline_coverage_is_weighted_by_what_was_examined(streams, shares):
    assert wording.coverage(streams).partition(" The baseline had the view for ")[2] == shares
