import json
import time
from dataclasses import replace

import pytest

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.report.filing import Announcer, announcer
from glitchwatch.runs.events import IssueRaised, Notice
from tests.report.filing.folder import BUG
from tests.report.filing.servers import HOOK_PATH, PATIENCE_S

STYLES = "slack", "discord", "teams", "json"


def until(condition):
    deadline_s = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline_s
        time.sleep(0.005)


@pytest.fixture
def raised(folder, monkeypatch):
    monkeypatch.setattr(announcer, "CLOSING_S", PATIENCE_S)
    monkeypatch.setattr(announcer, "PAUSES_S", (PATIENCE_S,))
    issue = folder.issue()
    return lambda **changes: IssueRaised(replace(issue, **changes), issue.best)


def test_each_style_has_its_receivers_shape_and_pings_nobody(chat, folder, file):
    folder.add("deadbeef", game="<!channel> @everyone ``` [a](b)\n")
    for style in STYLES:
        (shown,) = json.loads(file("dead", "--webhook", style, "--dry-run", "--json").out)[
            "requests"
        ]
        file("dead", "--webhook", style)
        assert chat.messages[-1] == shown["body"] and "authorization" not in chat.calls[-1].headers
    slack, discord, teams, plain = chat.messages
    assert "&lt;!channel&gt;" in slack["text"] and slack["mrkdwn"] is False
    assert discord["content"].count("```") == 2 and discord["allowed_mentions"] == {"parse": []}
    _, line = teams["attachments"][0]["content"]["body"]
    assert line["inlines"][0]["type"] == "TextRun" and "deadbeef" in line["inlines"][0]["text"]
    assert "@everyone" not in f"{slack}{discord}{teams}{plain['text']}"
    assert plain["issues"][0]["game"].startswith("<!channel> @everyone")


def test_a_receiver_that_repeats_its_address_is_not_quoted(chat, file, monkeypatch):
    monkeypatch.setenv("GLITCHWATCH_WEBHOOK_URL", f"{chat.url}{HOOK_PATH}-old")
    assert "GLITCHWATCH_WEBHOOK_URL" in file(BUG, "--webhook", "slack", code=2).err
    assert "style" in file(BUG, "--webhook", chat.url + HOOK_PATH, code=2).err


def test_file_does_not_flood_the_webhook(chat, folder, file):
    folder.add("deadbeef")
    assert "one issue" in file(BUG, "deadbeef", "--webhook", "slack", code=2).err
    assert not chat.calls


def test_without_the_flag_nothing_is_sent(chat, raised):
    with Announcer(None, pytest.fail) as quiet:
        quiet.tell(raised())
    with Announcer("slack", pytest.fail) as loud:
        loud.tell(Notice("not an issue"))
    assert not chat.calls


def test_a_missing_address_is_refused_before_the_run():
    with pytest.raises(GlitchwatchError, match="GLITCHWATCH_WEBHOOK_URL is not set"):
        Announcer("slack", print)


@pytest.mark.parametrize("style", STYLES)
def test_a_flood_is_one_message_with_the_worst_first(chat, raised, style):
    warnings = []
    with Announcer(style, warnings.append) as hook:
        hook.tell(raised())
        until(lambda: chat.messages)
        for _ in range(300):
            hook.tell(raised(title="@\N{VIDEO GAME}" * 300, builds=("@" * 300,)))
        hook.tell(raised(id="deadbeef", severity="critical"))
    first, rest = map(json.dumps, chat.messages)
    assert "found 1 new issue" in first and "301 issues, 293 not listed" in rest
    assert rest.index("deadbeef") < rest.index(BUG) and not warnings


def test_a_receiver_that_hangs_holds_up_nothing(chat, raised, monkeypatch):
    monkeypatch.setattr(announcer, "CLOSING_S", 0.01)
    fault, warnings = chat.fail("POST", "", holds=True, after_deed=True), []
    with Announcer("json", warnings.append) as hook:
        hook.tell(raised())
        assert fault.reached.wait(PATIENCE_S)
        hook.tell(raised())
    assert warnings == ["The webhook may not have heard of 2 issues."]
    fault.release.set()
    until(lambda: len(chat.messages) == 2)


def test_an_outage_is_told_once_and_its_issues_are_sent_later(chat, raised, monkeypatch, waits):
    monkeypatch.setattr(announcer, "PAUSES_S", (0,))
    chat.fail("POST", "", 503, times=2)
    chat.fail("POST", "", 429, {}, {"Retry-After": "2"})
    warnings = []
    with Announcer("json", warnings.append) as hook:
        hook.tell(raised())
        until(lambda: chat.messages)
    assert [issue["id"] for issue in chat.messages[0]["issues"]] == [BUG]
    assert len(warnings) == 1 and "503" in warnings[0] and waits == [2]


def test_a_removed_webhook_is_asked_once(chat, raised):
    chat.fail("POST", "", 404, {"message": HOOK_PATH})
    warnings = []
    with Announcer("slack", warnings.append) as hook:
        hook.tell(raised())
        until(lambda: warnings)
        hook.tell(raised())
    assert len(chat.calls) == 1 and "404" in warnings[0] and "made-up" not in str(warnings)
