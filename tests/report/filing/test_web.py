"""Refusals, rate limits, and where secrets may go."""

import logging

import pytest

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.report.filing.web import checked_address
from tests.report.filing import servers
from tests.report.filing.folder import BUG


def test_a_wrong_token_is_named_and_not_shown(tracker, file, monkeypatch):
    for name in ("GITHUB_TOKEN", "JIRA_API_TOKEN"):
        monkeypatch.setenv(name, "made-up-and-expired")
    complaint = file(BUG, *tracker.flags, code=2).err
    assert "401" in complaint and "_TOKEN" in complaint and not tracker.writes


@pytest.mark.parametrize("token", ["", "made-up-to\nken", "made-up-töken"])
def test_a_missing_or_mangled_token_stops_all_but_a_dry_run(tracker, file, monkeypatch, token):
    for name in ("GITHUB_TOKEN", "JIRA_API_TOKEN"):
        monkeypatch.setenv(name, token)
    assert "_TOKEN" in file(BUG, *tracker.flags, code=2).err
    file(BUG, *tracker.flags, "--dry-run")
    assert not tracker.calls


@pytest.mark.parametrize(
    ("status", "remedy"), [(401, "_TOKEN"), (403, "needs"), (404, "Check"), (413, "more than")]
)
def test_a_refusal_has_a_remedy_and_does_not_delay_the_next_try(tracker, file, status, remedy):
    echo = (
        f"\x1b[2Jno: {servers.GITHUB_TOKEN if 'github' in tracker.flags[0] else servers.JIRA_BASIC}"
    )
    tracker.fail("POST", tracker.create, status, {"message": echo})
    complaint = file(BUG, *tracker.flags, code=2).err
    assert f"answered {status}" in complaint and remedy in complaint and "\x1b" not in complaint
    file(BUG, *tracker.flags)
    assert len(tracker.tickets) == 1


def test_with_no_network_one_issue_is_tried(jira, folder, file, monkeypatch, nowhere):
    folder.add("deadbeef")
    for name in ("GITHUB_API_URL", "JIRA_URL"):
        monkeypatch.setenv(name, nowhere)
    first, second = file(BUG, "deadbeef", *jira.flags, "--new-ticket", code=2).err.splitlines()
    assert "cannot be reached" in first and "Not tried" in second
    assert not folder.issue().attempts


def test_one_issues_failure_does_not_stop_the_next(github, folder, file):
    folder.add("deadbeef")
    github.fail("POST", github.create, 400)
    failed, filed = file(BUG, "deadbeef", *github.flags, "--json", code=2).out.splitlines()
    assert '"error"' in failed and '"created"' in filed


@pytest.mark.parametrize("body", [b"<html>Sign in</html>", None, [1], {"issues": [{}]}])
def test_a_server_that_is_no_tracker_is_said_to_be_none(tracker, file, body):
    tracker.fail("GET", "", 200, body)
    assert "as its API does" in file(BUG, *tracker.flags, code=2).err


@pytest.mark.parametrize(
    ("status", "headers", "wait_s"),
    [(429, {"Retry-After": "7"}, 7), (403, {"Retry-After": "9"}, 9), (429, {}, 60)],
)
def test_a_rate_limit_is_waited_out(tracker, file, waits, status, headers, wait_s):
    tracker.fail("POST", tracker.create, status, {}, headers)
    assert "Waiting" in file(BUG, *tracker.flags).err
    assert waits == [wait_s] and len(tracker.tickets) == 1


@pytest.mark.parametrize(
    "headers",
    [
        {"Retry-After": "Thu, 01 Jan 1970 00:01:40 GMT"},
        {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "100"},
    ],
)
def test_a_limits_end_is_read_by_the_servers_clock(github, file, waits, monkeypatch, headers):
    then = "Thu, 01 Jan 1970 00:01:00 GMT"
    monkeypatch.setattr(servers.BaseHTTPRequestHandler, "date_time_string", lambda _: then)
    github.fail("GET", "/search", 403, {}, headers)
    file(BUG, *github.flags)
    assert waits == [40]


@pytest.mark.parametrize(("told", "taken"), [("3600", []), ("50", [50, 50]), ("0", [0] * 5)])
def test_waiting_has_a_bound(jira, folder, file, waits, told, taken):
    jira.fail("POST", jira.create, 429, {}, {"Retry-After": told}, times=99)
    assert "Try again in" in file(BUG, *jira.flags, code=2).err
    assert waits == taken and not folder.issue().attempts


def test_an_upload_is_whole_after_a_rate_limit(jira, folder, file):
    jira.fail("POST", "/attachments", 429, {}, {"Retry-After": "1"})
    file(BUG, *jira.flags)
    assert [(folder.first / "clip.mp4").read_bytes()] in jira.tickets[0].files.values()


@pytest.mark.parametrize("status", [301, 302, 307])
def test_no_redirect_is_followed_to_another_site(github, chat, file, status):
    for method in ("GET", "POST"):
        github.fail(method, "", status, b"", {"Location": chat.url})
    assert "another site" in file(BUG, *github.flags, code=2).err
    file(BUG, *github.flags, "--new-ticket", code=2)
    assert not chat.calls


def test_a_renamed_repository_is_followed(github, file):
    github.fail("POST", github.create, 307, {}, {"Location": "/repositories/7/issues"})
    file(BUG, *github.flags)
    github.fail("GET", "/issues/1$", 301, {}, {"Location": "/repositories/7/issues/1"})
    file(BUG, *github.flags)
    assert [len(ticket.comments) for ticket in github.tickets] == [1]


def test_no_upload_goes_to_another_site(github, chat, file):
    github.upload_to = chat.url
    assert "another site" in file(BUG, *github.flags, "--github-release", "clips", code=2).err
    assert not chat.calls


def test_plain_http_never_goes_through_a_proxy(github, chat, file, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", chat.url)
    file(BUG, *github.flags)
    assert github.tickets and not chat.calls


def test_https_to_a_server_that_cannot_prove_itself_sends_nothing(github, file, monkeypatch):
    monkeypatch.setenv("GITHUB_API_URL", github.url.replace("http", "https"))
    monkeypatch.setattr(servers.BaseHTTPRequestHandler, "handle", lambda _: None)
    assert "cannot be reached" in file(BUG, *github.flags, code=2).err
    monkeypatch.setenv("SSL_CERT_FILE", "missing.pem")
    assert "cannot be used" in file(BUG, *github.flags, code=2).err


@pytest.mark.parametrize(
    "text",
    [
        "http://hush.invalid",
        "http://127.0.0.1.hush.invalid",
        "http://localhost@hush.invalid",
        "https://me:hush@tracker.invalid",
        "https://tracker.invalid/?hush",
        "https://hush..invalid",
        "https://hush.invalid:99999",
        "https://[hush",
        "ftp://hush.invalid",
        "hush.invalid",
    ],
)
def test_an_unsafe_address_is_refused_without_being_repeated(text):
    """Only the text is read: this function opens no connection."""
    with pytest.raises(GlitchwatchError, match=r"^JIRA_URL") as refusal:
        checked_address(text, "JIRA_URL")
    assert "hush" not in str(refusal.value)


def test_no_secret_is_logged(github, jira, chat, file, caplog):
    with caplog.at_level(logging.DEBUG):
        file(BUG, *github.flags, *jira.flags, "--webhook", "slack")
    assert chat.messages and "/repos/acme" in caplog.text
    assert "made-up-" not in caplog.text and servers.JIRA_BASIC not in caplog.text
