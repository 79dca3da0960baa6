import shutil

import pytest

from tests.cli.programs import json_lines, write_video
from tests.issues.runs import BLACK, CYAN, Night, glitch, regression
from tests.pipeline.scene import frames


@pytest.fixture
def out(tmp_path):
    return tmp_path / "glitchwatch-out"


def test_issues_are_listed_filtered_decided_and_shown(glitchwatch, out):
    assert glitchwatch("issues")[:2] == (0, "No issues in glitchwatch-out.\n")
    night = Night(out, "1.4", game="[red]Quest\x1b")
    often, _, once = (night.see(glitch(c)).record.issue for c in (CYAN, CYAN, BLACK))
    assert glitchwatch("issues", often[:7], "--confirm", "--note", "On the crates")[0] == 0
    code, text, _ = glitchwatch("issues")
    assert [line.split()[:2] for line in text.splitlines()[1:3]] == [
        [often, "confirmed"],
        [once, "new"],
    ]
    assert "[red]Quest\\x1b, 1.4" in text
    assert (code, text.splitlines()[-1]) == (0, "2 issues from 3 incidents: 1 new, 1 confirmed.")
    for flags in ("--status", "new"), ("--kind", "black_region", "--build", "1.4"):
        assert [i["id"] for i in json_lines(glitchwatch("issues", "--json", *flags)[1])] == [once]
    assert "Without a filter there are 2" in glitchwatch("issues", "--game", "Racer")[1]
    assert "confirmed: On the crates" in glitchwatch("issues", often)[1]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--confirm"], "Say which issue"),
        (["ID", "--confirm", "--dismiss"], "only one of"),
        (["ID", "--confirm", "--fixed-in", "2"], "--resolve only"),
        (["ID", "nothing", "--dismiss"], 'no issue "nothing"'),
        (["ID", "--accept", "--dismiss"], "only one of"),
        (["", "--dismiss"], 'no issue ""'),
        (["ID", "--undo"], "Nothing is decided"),
        (["--title", "Door"], "Say which issue"),
        (["ID", "--merge"], "two issues or more"),
        (["ID", "ID", "--merge"], "two different issues"),
        (["ID", "--split"], "Say which incidents"),
        (["ID", "--split", "nothing"], 'no incident "nothing"'),
        (["ID", "--title", " "], "title is empty"),
        (["ID", "--confirm", "--title", "x" * 200], "Shorten it"),
        (["ID", "--severity", "awful"], "critical"),
        (["ID", "--undo", "--note", "Oops"], "--undo takes no"),
        (["--out", "nowhere"], "not a folder"),
    ],
)
def test_a_mistake_changes_nothing(glitchwatch, out, arguments, complaint):
    id_ = Night(out).see().record.issue
    code, _, errors = glitchwatch("issues", *(id_ if a == "ID" else a for a in arguments))
    assert (code, complaint in errors) == (2, True)
    assert json_lines(glitchwatch("issues", "--json")[1])[0]["history"] == []


def test_merge_split_and_remarks_are_each_undone_in_one_step(glitchwatch, out):
    night = Night(out)
    first, second, black = (night.see(glitch(colour)).record for colour in (CYAN, CYAN, BLACK))

    def listed():
        issues = json_lines(glitchwatch("issues", "--json")[1])
        return [(i["incidents"], i["title"], i["severity"], i["notes"]) for i in issues]

    states = []
    for arguments, said in (
        ([black.issue, "--merge"], "which has 3 incidents"),
        (["--title", "[b]Door\x1b", "--severity", "low"], 'renamed to "[b]Door\\x1b"'),
        (["--note", "Only on\nAMD"], "note: Only on\\nAMD"),
        (["--split", second.id[-6:], "--title", "Another"], "Split 1 incident off"),
    ):
        states.append(listed())
        code, text, _ = glitchwatch("issues", first.issue, *arguments)
        assert (code, said in text, listed() != states[-1]) == (0, True, True)
    issue_ids = [each["issue"] for each in json_lines(glitchwatch("incidents", "--json")[1])]
    assert [id_ == first.issue for id_ in issue_ids] == [True, False, True]
    assert f"merged with {black.issue}" in glitchwatch("issues", black.issue)[1]
    for state in reversed(states):
        assert "Undone: " in glitchwatch("issues", first.issue, "--undo")[1]
        assert listed() == state
    assert "AMD" not in glitchwatch("issues", first.issue)[1]


def test_what_was_silenced_is_listed_and_brought_back(glitchwatch, out):
    night = Night(out)
    heard = night.see().record
    glitchwatch("issues", heard.issue, "--dismiss")
    assert night.see() is None
    text = glitchwatch("issues", "--silenced")[1]
    assert ("silenced 1 incident" in text, heard.id in text) == (True, False)
    assert "is new." in glitchwatch("issues", heard.issue, "--reopen")[1]
    assert night.see()


def test_only_a_regression_is_accepted_and_it_is_stored_as_dismissed(glitchwatch, out):
    night = Night(out)
    changed, other = (night.see(one).record.issue for one in (regression("Docks"), glitch(BLACK)))

    def listed(*flags):
        return {
            i["id"]: i["status"] for i in json_lines(glitchwatch("issues", "--json", *flags)[1])
        }

    code, _, errors = glitchwatch("issues", changed, other, "--accept")
    assert (code, other in errors, "--dismiss" in errors) == (2, True, True)
    assert listed() == {changed: "new", other: "new"}
    code, text, _ = glitchwatch("issues", changed, "--accept", "--note", "New art")
    assert (code, "is accepted." in text, "--save-baseline" in text) == (0, True, True)
    assert Night(out).see(regression("Docks")) is None  # silenced
    glitchwatch("issues", other, "--dismiss")
    assert listed("--status", "accepted") == {changed: "dismissed"}
    assert len(listed("--status", "dismissed")) == 2
    assert "1 dismissed, 1 accepted." in glitchwatch("issues")[1]
    shown = glitchwatch("issues", changed)[1]
    assert "Differs from the baseline " in shown and "accepted: New art" in shown
    assert f"{changed} is new." in glitchwatch("issues", changed, "--undo")[1]


def test_a_dismissed_issue_fails_no_scan_until_it_is_undone(glitchwatch, out, magenta_model):
    video = write_video(out.with_name("a.mp4"), frames(1, [range(10, 20)], size=(320, 180)))
    scan = "scan", video, "--model", magenta_model, "--game", "Quest", "--json"
    code, text, _ = glitchwatch(*scan)
    (found,) = json_lines(text)[0]["incidents"]
    assert (code, glitchwatch("issues", found["issue"], "--dismiss")[0]) == (1, 0)
    shutil.rmtree(found["folder"])
    for flags in [], ["--no-save"]:
        code, text, errors = glitchwatch(*scan, *flags)
        assert (code, json_lines(text)[0]["glitch"]) == (0, False)
        assert "0 incidents found; 1 silenced, like 1 dismissed issue" in errors
    assert len(list(out.glob("incidents/*/marked.jpg"))) == 1
    assert found["issue"] in glitchwatch("issues")[1]
    assert glitchwatch("issues", found["issue"], "--undo")[0] == 0
    assert glitchwatch(*scan)[0] == 1


def play(out, build, hours, colours, game="Quest"):
    night = Night(out, build, game)
    saved = [night.see(glitch(colour)) for colour in colours]
    if hours is not None:
        night.finish(hours)
    return [each.record.issue for each in saved]


def test_compare_gives_rates_and_fails_on_a_new_issue(glitchwatch, out):
    magenta = 255, 0, 255
    gone, *_, stays = play(out, "1", 2, [CYAN] * 4 + [magenta])
    _, new = play(out, "2", 4, [magenta, BLACK])
    code, text, _ = glitchwatch("compare", "1", "2", "--json")
    *rows, last = json_lines(text)
    names = "change", "per_hour_a", "per_hour_b", "conclusive"
    assert {row["issue"]["id"]: [row[name] for name in names] for row in rows} == {
        new: ["new", 0, 0.25, False],
        stays: ["persisting", 0.5, 0.25, True],
        gone: ["gone", 2, 0, True],
    }
    assert (code, last["summary"]["examined_b_s"]) == (1, 4 * 3600)
    glitchwatch("issues", new, "--dismiss")
    code, text, _ = glitchwatch("compare", "1", "2")
    assert (code, "0 new, 1 persisting, 1 gone; 1 dismissed" in text) == (0, True)


def test_compare_fails_on_the_build_in_which_an_issue_regressed(glitchwatch, out):
    (id_,) = play(out, "1", 1, [CYAN])
    glitchwatch("issues", id_, "--resolve")
    for build in "23":
        play(out, build, 1, [CYAN])
    code, text, _ = glitchwatch("compare", "1", "2")
    assert (code, f"Regressed in 2: {id_}." in text) == (1, True)
    code, text, _ = glitchwatch("compare", "2", "3", "--json")
    row, last = json_lines(text)
    assert (code, row["standing"], last["summary"]["regressed"]) == (0, "known", 0)


def test_compare_says_when_it_cannot_tell(glitchwatch, out):
    play(out, "1", 1, [CYAN] * 2)
    play(out, "brief", 0.1, [])
    play(out, "blind", 0, [])
    play(out, "killed", None, [BLACK])
    code, text, _ = glitchwatch("compare", "1", "brief")
    assert (code, "gone?" in text) == (0, True)
    assert 'too briefly to be sure that "gone" holds for 1 issue: that takes 3:28:19' in text
    assert glitchwatch("compare", "1", "blind")[0] == 2
    code, text, _ = glitchwatch("compare", "1", "killed")
    assert (code, "?/h (1)" in text, "leave out 1 incident" in text) == (1, True, True)
    code, _, errors = glitchwatch("compare", "1", "3")
    assert (code, 'no build "3"' in errors, "1, brief, blind, killed" in errors) == (2, True, True)


def test_compare_keeps_games_apart(glitchwatch, out):
    for game, colours in ("Quest", []), (None, [CYAN]):
        play(out, "1", 1, [], game)
        play(out, "2", 1, colours, game)
    assert "Give --game" in glitchwatch("compare", "1", "2")[2]
    assert [glitchwatch("compare", "1", "2", "--game", game)[0] for game in ("Quest", "")] == [0, 1]


def test_a_bug_is_not_gone_from_a_build_that_never_played_its_level(glitchwatch, out):
    (first := Night(out, "1")).see(glitch(level="docks"))
    first.finish(0.1, "docks")
    Night(out, "2").finish(8, "menu")
    text = glitchwatch("compare", "1", "2")[1]
    assert "gone?" in text and "takes 1:54:00 of play in docks, and it has 0:00:00" in text
    Night(out, "2").finish(2, "docks")
    assert "gone?" not in glitchwatch("compare", "1", "2")[1]
