"""What tickets and zips say, and what they keep back."""

import json
import zipfile

from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from glitchwatch.report.filing.document import Bullets, Listing, Paragraph, Quoted, markdown
from tests.report.filing.folder import BUG, NAMES
from tests.report.filing.servers import GITHUB_TOKEN

RUDE = 'EVIL ``` ` @EVIL\n```\n# EVIL\r[EVIL](x) <b>EVIL</b>\x1b[2J " OR 1=1 `'
TIME = "2026-03-14T15:30:12+01:00"


def prose(text):
    """Whatever a CommonMark reader does not take as code."""
    tokens = MarkdownIt().parse(text)
    flat = [child for token in tokens for child in token.children or [token]]
    return "".join(token.content for token in flat if token.type not in ("code_inline", "fence"))


def adf_prose(node):
    if node["type"] == "codeBlock" or node.get("marks") == [{"type": "code"}]:
        return ""
    return node.get("text", "") + "".join(map(adf_prose, node.get("content", [])))


def everywhere(text, many=1):
    return {
        **dict.fromkeys(["game", "build", "kind"], text),
        "context": {"level": text, **{f"{n}{text}": [text] for n in range(many)}},
        "markers": [{"name": text, "time_s": 1, "data": {text: text}}] * many,
        "notes": [{"text": text, "time": "2999" + TIME[4:]}] * many,
        "crash": {"cause": "signal", "signal": text, "log": text * many},
        "source": {"type": "screen", "name": text, "stream": 1},
        "system": dict.fromkeys(["os", "gpu", "driver"], text),
    }


@settings(derandomize=True, max_examples=30, deadline=None, database=None)
@given(st.lists(st.sampled_from(["`", "```", "~~~", "\n", "\r", " ", "\\", "@Z", "<Z>", "\t"])))
def test_no_text_leaves_its_code(pieces):
    text = "".join(pieces)
    document = [Bullets([["a ", Quoted(text), " b"]]), Paragraph(["c"]), Listing(text)]
    assert prose(markdown([*document, Paragraph(["d"])])) == "a  bcd"


def test_a_games_text_stays_text(github, jira, folder, file):
    for _ in range(2):
        folder.add("deadbeef", **everywhere(RUDE))
        file("deadbeef", *github.flags, *jira.flags)
    (ticket,), (adf,) = github.tickets, jira.tickets
    for text in (ticket.fields["body"], *ticket.comments):
        assert "@EVIL" in text and "EVIL" not in prose(text) and "\x1b" not in text
    for document in (adf.fields["description"], *adf.comments):
        assert "@EVIL" in json.dumps(document) and "EVIL" not in adf_prose(document)
    assert "@E" not in ticket.fields["title"] and "\n" not in ticket.fields["title"]
    assert not any("EVIL" in str(call.query) for call in github.calls + jira.calls)


def test_long_text_is_cut_to_what_the_tracker_takes(github, jira, folder, file):
    """The servers refuse what is too long."""
    for letter in "`", "\N{VIDEO GAME}\x01\n":
        fields = everywhere(letter * 400, many=45)
        fields["crash"]["log"] += "last words"
        folder.add("deadbeef", **fields)
        file("deadbeef", *github.flags, *jira.flags)
    for tracker in (github, jira):
        (ticket,) = tracker.tickets
        for text in (tracker.text(ticket), *tracker.comments(ticket)):
            assert "last words" in text and "left out" in text
            assert text.splitlines()[-1].startswith("glitchwatch issue deadbeef")


def test_a_crash_with_no_picture_is_filed(tracker, folder, file):
    crash = {"cause": "exit", "exit_status": 3221225477, "log": "loading\nFATAL: no mesh\n"}
    folder.add("deadbeef", files=[], kind="crash", crash=crash, width=0, height=0)
    assert "Drag" not in file("deadbeef", *tracker.flags).out
    text = tracker.text(tracker.tickets[0])
    assert "0xC0000005" in text and "FATAL: no mesh" in text and "It has no clip" in text
    assert "0x0 pixels" not in text and "Files" not in text


def test_no_path_or_token_leaves_the_machine(github, jira, chat, folder, file, tmp_path):
    log = f"/home/ann/quest\n{GITHUB_TOKEN}\nFATAL: the environment had the token {GITHUB_TOKEN}"
    incident = folder.add(
        "deadbeef",
        source={"type": "video", "name": r"D:\ann\captures\race.mp4", "stream": 1},
        profile={"name": "q", "path": "/srv/ann/q.toml", "sha256": "ab", "calibration": "none"},
        context={"save": ["/home/ann/slot"]},
        crash={"cause": "exit", "exit_status": 1, "log": log},
    )
    flags = *github.flags, *jira.flags, "--webhook", "json", "--zip", tmp_path / "bug.zip"
    file("deadbeef", *flags, stores_secret=True)
    with zipfile.ZipFile(tmp_path / "bug.zip") as archive:
        texts = [archive.read(name).decode() for name in ("issue.md", "incident.json")]
    texts += [server.writes[0].data.decode() for server in (github, jira, chat)]
    for text in texts:
        assert "ann/" not in text and "ann\\" not in text and "made-up" not in text
        assert str(tmp_path) not in text and incident.name in text
    assert "race.mp4" in texts[0]


def test_a_hooked_games_folder_stays_here_too(folder, file, tmp_path):
    folder.add("deadbeef", source={"type": "engine", "name": "/srv/unnamed/quest", "stream": 1})
    shown = file("deadbeef", "--zip", tmp_path, "--dry-run").out
    assert "Source: `quest`" in shown and "unnamed" not in shown


def test_a_zip_has_the_markdown_and_the_files_that_it_names(folder, file, tmp_path):
    path = tmp_path / "für dich" / "bug.zip"
    shown = json.loads(file(BUG, "--zip", path, "--dry-run", "--json").out)["files"]
    assert "# `Quest: Missing texture" in file(BUG, "--zip", path, "--dry-run").out
    assert not path.parent.exists()
    file(BUG, "--zip", path)
    file(BUG, "--zip", path)
    with zipfile.ZipFile(path) as archive:
        assert archive.namelist() == [member["name"] for member in shown]
        text = archive.read("issue.md").decode()
        assert text == shown[0]["text"] and f"]({folder.first.name}-marked.jpg)" in text
        assert json.loads(archive.read("incident.json"))["id"] == folder.first.name
        for name in NAMES:
            assert archive.read(f"{folder.first.name}-{name}") == (folder.first / name).read_bytes()


def test_a_regression_is_filed_with_its_baseline(github, jira, folder, file, tmp_path):
    incident = folder.add("deadbeef", ["marked.jpg", "baseline.jpg"], kind="regression")
    name = f"{incident.name}-baseline.jpg"
    flags = *github.flags, *jira.flags, "--zip", tmp_path / "bug.zip"
    printed = file("deadbeef", *flags)
    assert f"marked.jpg and {incident / 'baseline.jpg'} into" in printed.out + printed.err
    assert "Quest: Differs from the baseline" in github.tickets[0].fields["title"]
    assert "known-good build" in jira.text(jira.tickets[0])
    assert any(name.encode() in call.data for call in jira.writes[1:])
    with zipfile.ZipFile(tmp_path / "bug.zip") as archive:
        assert name in archive.namelist()
        assert f"![The baseline]({name})" in archive.read("issue.md").decode()


def test_a_folder_gets_a_zip_for_each_issue(folder, file, tmp_path):
    folder.add("deadbeef")
    assert "a folder" in file(BUG, "deadbeef", "--zip", tmp_path / "one.zip", code=2).err
    file(BUG, "deadbeef", "--zip", tmp_path / "bugs")
    names = {path.name for path in (tmp_path / "bugs").iterdir()}
    assert names == {f"glitchwatch-{BUG}.zip", "glitchwatch-deadbeef.zip"}


def test_a_zip_replaces_no_other_file(file, tmp_path):
    (path := tmp_path / "game.zip").write_text("precious")
    assert "exists" in file(BUG, "--zip", path, code=2).err
    assert "cannot be written" in file(BUG, "--zip", path / "under.zip", code=2).err
    assert path.read_text() == "precious"
