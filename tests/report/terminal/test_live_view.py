import io
from dataclasses import replace
from types import SimpleNamespace

import pytest
from rich.console import Console, Group

from glitchwatch.core.box import WHOLE_PICTURE
from glitchwatch.core.kinds import SINGLE_FRAME_KINDS
from glitchwatch.core.prediction import Prediction
from glitchwatch.report.terminal import health
from glitchwatch.report.terminal.keys import read_windows_keys
from glitchwatch.report.terminal.live_view import LiveView
from glitchwatch.runs.events import Notice
from glitchwatch.sdk import protocol
from tests.daemon.rig import running, until
from tests.pipeline.scene import frames, has_glitch

NAMES = ["勇者" * 40, "[red]\x1b[2J\nname", "c", "d", "e", "last"]


class Specialists:
    def examine(self, pictures):
        scores = [0.9 if has_glitch(pixels) else 0.1 for pixels in pictures]
        return [
            Prediction(s > 0.5, s, "shapes", WHOLE_PICTURE, dict.fromkeys(SINGLE_FRAME_KINDS, s))
            for s in scores
        ]


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    with running(tmp_path_factory.mktemp("out"), Specialists()) as rig:
        ended = rig.sender()
        rig.play(ended, frames(1, [range(2, 4)], fps=5))
        ended.send(protocol.Goodbye)
        until(lambda: rig.daemon.run.tally.saved and not rig.daemon.status())
        for name in NAMES:
            rig.play(rig.sender(game=name), frames(1, [range(3, 5)] * (name == "c"), fps=5))
        until(lambda: sum(each.account.frames_examined for each in rig.daemon.status()) >= 24)
        until(lambda: rig.daemon.run.tally.found == 2)
        yield rig


def screen(rig, size=(80, 24), encoding="utf-8", tabs=0, **options):
    file = io.TextIOWrapper(io.BytesIO(), encoding)
    options = {"force_terminal": True, "color_system": "truecolor", "no_color": False, **options}
    console = Console(file=file, width=size[0], height=size[1], **options)
    view = LiveView(rig.daemon, console)
    for event in [*rig.events, Notice("A long complaint. " * 20, problem=True)]:
        view.show(event)
    for _ in range(tabs):
        view.next_stream()
    lines = view.lines()
    console.print(Group(*lines))  # raises on a character that the console cannot encode
    assert len(lines) <= size[1]
    assert max(line.cell_len for line in lines) <= size[0]
    return "\n".join(line.plain for line in lines)


@pytest.mark.parametrize("encoding", ["utf-8", "cp437", "cp1252", "ascii"])
def test_everything_fits_80x24_with_several_streams(busy, encoding):
    text = screen(busy, encoding=encoding)
    issue = f"{busy.saved()[0].record.issue} new 1x Shapes"
    wanted = [
        issue,
        "Health",
        "Examined",
        "on cpu",
        "4 of 6",
        "pending",
        "ring",
        "disk",
        "complaint",
    ]
    assert [word for word in [*wanted, busy.saved()[0].folder.name] if word not in text] == []
    assert "score" not in text
    assert "[red]\\x1b[2J\\nname" in text


def test_health_names_what_is_wrong(busy):
    stream = busy.daemon.status()[0]
    account = stream.account.model_copy(update={"duration_s": 60, "examined_s": 59})
    assert health.problems(replace(stream, state="live", account=account)) == []
    account = account.model_copy(update={"examined_s": 6, "frames_failed": 2})
    assert len(health.problems(replace(stream, state="silent", account=account))) == 3


def test_tab_reaches_the_streams_that_do_not_fit(busy):
    assert "last" not in screen(busy)
    assert "#7 last" in screen(busy, tabs=5)


@pytest.mark.parametrize("size", [(1, 1), (40, 10), (200, 60)])
def test_other_sizes_and_no_colour(busy, size):
    assert "▀" not in screen(busy, size, color_system=None)


def test_windows_arrow_keys_are_not_taken_for_letters():
    typed = list("\xe0M\x00Qm")  # right arrow, keypad Page Down, m
    msvcrt = SimpleNamespace(kbhit=lambda: bool(typed), getwch=lambda: typed.pop(0))
    assert read_windows_keys(msvcrt) == "m"
