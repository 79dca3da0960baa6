"""A message about issues, in the shape that a chat service or a script takes."""

import html
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import httpx

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.issues import NEW, Issue
from glitchwatch.report.filing import privacy, web, writeup
from glitchwatch.report.filing.document import shortened, without_mentions
from glitchwatch.report.filing.outcome import ANNOUNCED, Filed, Preview
from glitchwatch.report.filing.web import Client, Request, Service, Warn
from glitchwatch.report.wording import count, status_word
from glitchwatch.store.scrubber import scrub

FORMAT = 1
MAX_LISTED = 8  # with the lengths below, this keeps to Discord's 2,000 characters

_MAX_TITLE_LENGTH, _MAX_BUILD_LENGTH, _MAX_LINE_LENGTH = 130, 24, 220
_SUPPRESS_EMBEDS = 4
_CHECK = f"Check {privacy.WEBHOOK_ADDRESS}: the webhook may have been removed."
_REMEDIES = dict.fromkeys((401, 403, 404, 410), _CHECK) | {
    400: "Check that --webhook names the receiver's style."
}


@dataclass(frozen=True, slots=True)
class _Message:
    issues: Sequence[Issue]
    omitted: int

    @property
    def heading(self) -> str:
        are_new = not self.omitted and all(issue.status == NEW for issue in self.issues)
        issues = count(len(self.issues) + self.omitted, "new issue" if are_new else "issue")
        return f"glitchwatch found {issues}" + (
            f", {self.omitted:,} not listed" * bool(self.omitted)
        )

    @property
    def lines(self) -> list[str]:
        return [
            shortened(without_mentions(_line(issue)), _MAX_LINE_LENGTH) for issue in self.issues
        ]


def _line(issue: Issue) -> str:
    title = shortened(writeup.title(issue), _MAX_TITLE_LENGTH)
    builds = [shortened(scrub(build), _MAX_BUILD_LENGTH) for build in issue.builds[-1:]]
    status = status_word(issue.kind, issue.status)
    facts = ", ".join([issue.severity, status, *(f"build {build}" for build in builds)])
    return f"{issue.id} {title} ({facts})"


def _slack(message: _Message) -> dict[str, Any]:
    text = html.escape("\n".join([message.heading, *message.lines]), quote=False)
    return {"text": text, "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}


def _discord(message: _Message) -> dict[str, Any]:
    lines = [line.replace("`", "'") for line in message.lines]
    text = "\n".join([message.heading, "```", *lines, "```"])
    return {"content": text, "allowed_mentions": {"parse": []}, "flags": _SUPPRESS_EMBEDS}


def _teams(message: _Message) -> dict[str, Any]:
    """A TextRun, unlike a TextBlock, is not read as Markdown."""
    body = [
        {"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": line}]}
        for line in (message.heading, *message.lines)
    ]
    card = {"type": "AdaptiveCard", "version": "1.2", "body": body}
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
    return {"type": "message", "attachments": [attachment]}


def _json(message: _Message) -> dict[str, Any]:
    text = "\n".join([message.heading, *message.lines])
    issues = list(map(_fields, message.issues))
    return {"format": FORMAT, "text": text, "issues": issues, "omitted": message.omitted}


def _fields(issue: Issue) -> dict[str, Any]:
    named = {"game": issue.game, "build": (None, *issue.builds)[-1], "kind": issue.kind}
    named |= {"title": issue.title, "incident": issue.best.record.id}
    texts = {name: v and shortened(scrub(v), _MAX_TITLE_LENGTH) for name, v in named.items()}
    fields = issue.to_fields()
    names = "id", "status", "severity", "first_seen", "last_seen"
    return {name: fields[name] for name in names} | texts


_STYLES: dict[str, Callable[[_Message], dict[str, Any]]] = {
    "slack": _slack,
    "discord": _discord,
    "teams": _teams,
    "json": _json,
}


@dataclass(frozen=True, slots=True)
class Webhook:
    style: str
    address: str = field(repr=False, default="")

    def __post_init__(self) -> None:
        if self.style not in _STYLES:
            raise GlitchwatchError(
                f"--webhook takes the receiver's style: {', '.join(_STYLES)}. "
                f"Its address is a secret, and goes in {privacy.WEBHOOK_ADDRESS}."
            )

    def addressed(self) -> Self:
        address = privacy.secret([privacy.WEBHOOK_ADDRESS], "Set it to the webhook's address.")
        checked = web.checked_address(address, privacy.WEBHOOK_ADDRESS, is_base=False)
        return type(self)(self.style, checked)

    @property
    def service(self) -> Service:
        return Service("The webhook", self.address, _REMEDIES)

    def request(self, issues: Sequence[Issue], omitted: int = 0) -> Request:
        address = self.address
        if self.style == "discord" and address:  # which otherwise reports no failure
            address = str(httpx.URL(address).copy_merge_params({"wait": "true"}))
        return Request("POST", address, _STYLES[self.style](_Message(issues, omitted)))

    def announce(self, issue: Issue, warn: Warn) -> Filed:
        hook = self.addressed()
        with Client(hook.service, "", warn) as client:
            status = client.send(hook.request([issue])).status_code
        text = f"Issue {issue.id} is announced."
        if status == httpx.codes.ACCEPTED:  # as Teams answers, before it has read the message
            text = f"Issue {issue.id} is sent. The receiver has not said whether it was posted."
        return Filed(issue.id, "webhook", ANNOUNCED, text)

    def preview(self, issue: Issue) -> Preview:
        shown = self.service.show(self.request([issue]))
        return Preview(issue.id, "webhook", f"Issue {issue.id} would be announced.", (shown,))
