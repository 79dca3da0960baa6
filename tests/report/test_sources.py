"""Rigs run the same game, so only a source's name tells whose glitch it was."""

from glitchwatch.report import wording
from glitchwatch.report.terminal.incident_table import print_table
from tests.daemon.rig import running
from tests.pipeline.scene import frames
from tests.store.test_folders import save_two


def test_the_summary_and_the_table_name_each_source(tmp_path, capsys):
    save_two(tmp_path, name="/captures/monday/docks.mp4")
    with running(tmp_path) as rig:
        for name in ("rig-1 main", "rig-2 main"):
            rig.play(rig.sender(game="Quest", name=name), frames(0.6, [range(9, 18)]))
        lines = wording.summary(rig.stop(), by_stream=True)
    labels = [line.partition(":")[0].strip() for line in lines[:2]]
    assert labels == ["#1 Quest, rig-1 main", "#2 Quest, rig-2 main"]
    print_table(tmp_path, rig.saved(), [])
    table = capsys.readouterr().out
    assert [table.count(name) for name in ("rig-1 main", "rig-2 main", " docks.mp4")] == [1, 1, 2]
