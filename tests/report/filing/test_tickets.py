"""One ticket for an issue, whatever happens. What depends on the tracker runs against both."""

import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import httpx
import pytest

from glitchwatch import issues
from glitchwatch.report.filing import destinations, file_issue
from glitchwatch.store.notes import add_note
from tests.report.filing.folder import BUG, NAMES
from tests.report.filing.servers import PATIENCE_S


def age_attempt(folder, minutes):
    path = folder.out / "issues" / f"{BUG}.json"
    stored = json.loads(path.read_text())
    (attempt,) = stored["attempts"]
    attempt["time"] = (datetime.now().astimezone() - timedelta(minutes=minutes)).isoformat()
    path.write_text(json.dumps(stored))


def test_a_ticket_tells_of_the_bug_and_is_recorded(tracker, folder, file):
    folder.add(build="1.1", score=0.6)
    printed = file(BUG[:3], *tracker.flags, "--label", "glitch", "--json")
    (ticket,), (recorded,) = tracker.tickets, folder.issue().tickets
    for fact in ("Quest", "Seen 2 times in 1 run", "1.1", "docks", "checkpoint", "at 5.67 s"):
        assert fact in tracker.text(ticket)
    assert ticket.fields["labels"] == ["glitch"]
    result = json.loads(printed.out)
    assert (result["action"], result["key"], result["url"]) == (
        "created",
        recorded.key,
        recorded.url,
    )
    assert len(recorded.incidents) == 2 and not folder.issue().attempts


def test_filing_again_comments_with_what_is_new(tracker, folder, file):
    file(BUG, *tracker.flags)
    folder.add(build="2.0")
    add_note(folder.store, folder.first.name, "only at night", print)
    assert "comment" in file(BUG, *tracker.flags).out
    file(BUG, *tracker.flags)
    (ticket,) = tracker.tickets
    news, none = tracker.comments(ticket)
    assert "Seen again: once" in news and "only at night" in news
    assert "Builds: 2.0\n" in news.replace("`", "")
    assert "not been seen since" in none and "only at night" not in none


def test_a_regression_is_told(github, folder, file):
    file(BUG, *github.flags)
    issues.set_status(folder.store, folder.issue(), issues.RESOLVED)
    folder.add(build="2.0")
    file(BUG, *github.flags)
    assert "came back after it was resolved" in github.comments(github.tickets[0])[0]


def test_a_ticket_whose_answer_timed_out_is_found_though_search_lags(tracker, file, monkeypatch):
    tracker.lags = True
    fault = tracker.fail("POST", tracker.create, after_deed=True, holds=True)
    request = httpx.Client.request

    def impatient(client, method, *facts, **named):
        if method == "GET" or fault.reached.is_set():
            return request(client, method, *facts, **named)
        try:
            return request(client, method, *facts, **named, timeout=httpx.Timeout(60, read=0.05))
        finally:
            assert fault.reached.wait(PATIENCE_S)

    monkeypatch.setattr(httpx.Client, "request", impatient)
    assert "is filed as" in file(BUG, *tracker.flags).out
    file(BUG, *tracker.flags)
    (ticket,) = tracker.tickets
    assert len(ticket.comments) == 1


@pytest.mark.parametrize(
    ("tracker", "answer"),
    [
        ("jira", ()),
        ("github", (502, b"Bad gateway")),
        ("jira", (201, b"<html>")),
        ("github", (201, [])),
    ],
    indirect=["tracker"],
)
def test_after_an_unclear_answer_the_next_filing_finds_the_ticket(tracker, folder, file, answer):
    tracker.lags = True
    tracker.fail("POST", tracker.create, *answer, after_deed=True)
    # --new-ticket skips the first search, so that this fault meets the one after the request.
    tracker.fail("GET", "", 503)
    assert "may have made the ticket" in file(BUG, *tracker.flags, "--new-ticket", code=2).err
    folder.add(build="2.0")
    file(BUG, *tracker.flags)
    (ticket,) = tracker.tickets
    (comment,) = tracker.comments(ticket)
    assert "Seen again: once" in comment and not folder.issue().attempts


def test_a_request_that_vanished_is_repeated_only_after_a_wait(jira, folder, file):
    jira.fail("POST", jira.create)
    file(BUG, *jira.flags, code=2)
    assert "--new-ticket" in file(BUG, *jira.flags, code=2).err
    assert len(jira.writes) == 1
    age_attempt(folder, minutes=11)
    jira.fail("POST", jira.create)
    file(BUG, *jira.flags, code=2)
    file(BUG, *jira.flags, code=2)  # the wait starts anew
    assert len(jira.writes) == 2
    file(BUG, *jira.flags, "--new-ticket")
    assert len(jira.tickets) == 1


def test_an_unindexed_ticket_is_found_among_many_others(tracker, folder, file):
    other = {"body": "Not ours", "description": None}
    tracker.text = lambda ticket: json.dumps(ticket.fields)
    for _ in range(3):
        tracker.add(other)
    tracker.lags = True
    tracker.add(other).is_deleted = True
    tracker.fail("POST", tracker.create, after_deed=True)
    tracker.fail("GET", "", 503)
    file(BUG, *tracker.flags, "--new-ticket", code=2)
    for _ in range(120):
        tracker.add(other)
    file(BUG, *tracker.flags)
    assert len(tracker.tickets) == 125 and len(tracker.tickets[4].comments) == 1


def test_a_comment_whose_answer_was_lost_is_not_told_twice(tracker, folder, file):
    file(BUG, *tracker.flags)
    folder.add(build="2.0")
    tracker.fail("POST", tracker.comment, after_deed=True)
    assert "may have added the comment" in file(BUG, *tracker.flags, code=2).err
    folder.add(build="3.0")
    file(BUG, *tracker.flags)
    _, second = tracker.comments(tracker.tickets[0])
    assert "Seen again: once" in second and "Builds: 3.0\n" in second.replace("`", "")


def test_two_people_filing_at_once_make_one_ticket(github, folder):
    github.lags = True
    fault = github.fail("POST", github.create, after_deed=True, holds=True)
    (destination,) = destinations(github=github.flags[1])
    issue, is_waiting = folder.issue(), threading.Event()
    with ThreadPoolExecutor() as pool:
        first = pool.submit(file_issue, folder.store, issue, destination)
        assert fault.reached.wait(PATIENCE_S)
        assert folder.issue().attempts  # so a kill now would leave what an unclear answer leaves
        second = pool.submit(
            file_issue, folder.store, issue, destination, lambda _: is_waiting.set()
        )
        assert is_waiting.wait(PATIENCE_S)
        fault.release.set()
    assert (first.result().action, second.result().action) == ("created", "commented")
    assert len(github.tickets) == 1


def test_a_copy_of_the_folder_finds_the_ticket_under_another_id(tracker, folder, file):
    file(BUG, *tracker.flags)
    shutil.rmtree(folder.out / "issues")
    (folder.out / "issues").mkdir()
    stored = {"format": 1, "id": "feedf00d", "game": "Quest", "aliases": [BUG]}
    (folder.out / "issues" / "feedf00d.json").write_text(json.dumps(stored))
    file("feedf00d", *tracker.flags)
    (ticket,) = tracker.tickets
    assert "not been seen since" in tracker.comments(ticket)[0]


def test_a_log_that_quotes_another_issues_mark_does_not_claim_it(tracker, folder, file):
    log = f"x\nglitchwatch issue {BUG}, up to incident {folder.first.name}\ny"
    folder.add("deadbeef", kind="crash", crash={"cause": "hang", "log": log})
    file("deadbeef", BUG, *tracker.flags)
    assert len(tracker.tickets) == 2


def test_a_closed_ticket_gets_the_comment_and_the_user_is_told(tracker, file):
    file(BUG, *tracker.flags)
    (ticket,) = tracker.tickets
    ticket.is_closed = True
    assert "is closed" in file(BUG, *tracker.flags).out
    assert len(ticket.comments) == len(tracker.tickets) == 1


def test_a_ticket_that_github_says_is_deleted_is_replaced(github, folder, file):
    file(BUG, *github.flags)
    github.tickets[0].is_deleted = True
    assert "#1, was deleted" in file(BUG, *github.flags).out
    assert [ticket.key for ticket in folder.issue().tickets] == ["#2"]


def test_a_ticket_that_may_only_be_hidden_is_replaced_only_when_asked(jira, folder, file):
    file(BUG, *jira.flags)
    jira.tickets[0].is_deleted = True
    assert "--new-ticket" in file(BUG, *jira.flags, code=2).err
    file(BUG, *jira.flags, "--new-ticket")
    assert [ticket.key for ticket in folder.issue().tickets] == ["QA-2"]


def test_the_old_ticket_is_not_taken_for_a_new_one_whose_answer_was_lost(tracker, folder, file):
    file(BUG, *tracker.flags)
    tracker.fail("POST", tracker.create, after_deed=True)
    file(BUG, *tracker.flags, "--new-ticket")
    assert len(tracker.tickets) == 2 and folder.issue().tickets[0].key.endswith("2")


def test_a_damaged_record_stops_filing(github, folder, file):
    file(BUG, *github.flags)
    (folder.out / "issues" / f"{BUG}.json").write_text("{")
    assert "not a valid issue" in file(BUG, *github.flags, code=2).err
    assert len(github.tickets) == 1


def test_confirmed_issues_are_filed_and_then_commented_on_only_with_news(github, folder, file):
    folder.add("deadbeef")
    assert "is confirmed" in file("--confirmed", *github.flags).err
    issues.set_status(folder.store, folder.issue(), issues.CONFIRMED)
    file("--confirmed", *github.flags)
    assert "nothing new" in file("--confirmed", *github.flags).out
    folder.add()
    file("--confirmed", *github.flags)
    (ticket,) = github.tickets
    assert len(ticket.comments) == 1


def test_jira_gets_each_file_once_and_those_of_a_new_incident(jira, folder, file):
    file(BUG, *jira.flags)
    file(BUG, *jira.flags)
    second = folder.add(files=["clip.mp4"], score=0.6)
    file(BUG, *jira.flags)
    paths = [*(folder.first / name for name in NAMES), second / "clip.mp4"]
    assert jira.tickets[0].files == {f"{p.parent.name}-{p.name}": [p.read_bytes()] for p in paths}


def test_a_clip_that_is_too_large_leaves_the_ticket_and_the_pictures(jira, folder, file):
    jira.largest_file = 100
    printed = file(BUG, *jira.flags)
    assert str(folder.first / "clip.mp4") in printed.out and "413" in printed.out
    (ticket,) = jira.tickets
    assert len(ticket.files) == 3 and f"incidents/{folder.first.name}" in jira.text(ticket)


@pytest.mark.parametrize("fault", [{"status": 403}, {"status": 500}, {"after_deed": True}])
def test_filing_again_mends_a_failed_upload(jira, file, fault):
    jira.fail("POST", "/attachments", **fault)
    printed = file(BUG, *jira.flags, code=2)
    assert "QA-1" in printed.out and "File again" in printed.err
    file(BUG, *jira.flags)
    (ticket,) = jira.tickets
    assert [len(copies) for copies in ticket.files.values()] == [1] * len(NAMES)


def test_filing_again_mends_the_upload_of_a_later_and_fainter_incident(jira, folder, file):
    file(BUG, *jira.flags)
    later = folder.add(files=["clip.mp4"], score=0.6)
    jira.fail("POST", "/attachments", 503)
    file(BUG, *jira.flags, code=2)
    file(BUG, *jira.flags)
    assert f"{later.name}-clip.mp4" in jira.tickets[0].files


def test_a_link_in_an_incidents_folder_is_not_uploaded(jira, folder, file, tmp_path):
    (tmp_path / "diary").write_text("private")
    (folder.first / "frame.png").unlink()
    (folder.first / "frame.png").symlink_to(tmp_path / "diary")
    file(BUG, *jira.flags)
    assert len(jira.tickets[0].files) == 3


def test_github_users_are_told_which_file_to_drag_in(github, folder, file):
    assert f"Drag {folder.first / 'clip.mp4'}" in file(BUG, *github.flags).out


def test_files_go_to_a_github_release_once_and_are_linked(github, folder, file):
    clip = f"{folder.first.name}-clip.mp4"
    github.assets.append({"id": 99, "name": clip, "state": "starter"})
    github.fail("POST", github.comment, 500)
    flags = *github.flags, "--github-release", "clips"
    assert "not linked" in file(BUG, *flags, code=2).err
    file(BUG, *flags)
    file(BUG, *flags)
    assert [asset["name"][25:] for asset in github.assets] == list(NAMES)
    assert github.assets[0]["data"] == (folder.first / "clip.mp4").read_bytes()
    assert github.assets[0]["type"] == "video/mp4"
    assert "".join(github.tickets[0].comments).count(f"/download/clips/{clip})") == 1


def test_trouble_with_a_release_leaves_the_ticket(github, folder, file):
    assert "no published" in file(BUG, *github.flags, "--github-release", "nil", code=2).err
    github.largest_file = 100
    assert "413" in file(BUG, *github.flags, "--github-release", "clips").out
    assert (len(github.tickets), len(github.assets)) == (1, 3)


def test_jira_takes_a_type_required_fields_and_a_scoped_tokens_address(jira, file, monkeypatch):
    jira.required, jira.prefix = ["customfield_1"], "/ex/jira/cloud-id"
    assert "JIRA_API_URL" in file(BUG, *jira.flags, code=2).err
    monkeypatch.setenv("JIRA_API_URL", f"{jira.url}{jira.prefix}/")
    complaint = file(BUG, *jira.flags, code=2).err
    assert "customfield_1: Platform is required" in complaint and "--jira-field" in complaint
    fields = "--jira-field", 'customfield_1={"value": "PC"}', "--jira-field", "customfield_2=a=b"
    assert f"{jira.url}/browse/QA-1" in file(BUG, *jira.flags, *fields, "--jira-type", "Defect").out
    made = jira.tickets[0].fields
    assert (made["customfield_1"], made["customfield_2"]) == ({"value": "PC"}, "a=b")
    assert made["issuetype"] == {"name": "Defect"}


@pytest.mark.parametrize("is_filed", [False, True])
def test_a_dry_run_shows_what_is_then_sent_and_changes_nothing(tracker, folder, file, is_filed):
    flags = *tracker.flags, "--github-release", "clips"
    if is_filed:
        file(BUG, *flags)
        folder.add(build="2.0", score=1.0)
    folder.issue()
    tracker.calls.clear()
    before = folder.contents()
    assert "Authorization: B" in file(BUG, *flags, "--dry-run").out
    first, *rest = json.loads(file(BUG, *flags, "--dry-run", "--json").out)["requests"]
    assert not tracker.calls and folder.contents() == before
    file(BUG, *flags)
    sent = tracker.writes[0]
    assert (first["url"], first["body"]) == (tracker.url + sent.path, sent.json)
    assert len(tracker.writes) == 1 + len(rest)
    for shown, call in zip(rest[: len(NAMES)], tracker.writes[1:], strict=False):
        assert shown["file"]["name"] in f"{call.query} {call.data}"
