"""The places that an issue can be filed to, and the one way to file to any of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.issues import Issue
from glitchwatch.report.filing import privacy, tickets
from glitchwatch.report.filing.bundle import Bundle
from glitchwatch.report.filing.github import GitHub
from glitchwatch.report.filing.jira import Jira
from glitchwatch.report.filing.outcome import Filed, Preview
from glitchwatch.report.filing.tracker import Tracker
from glitchwatch.report.filing.web import Warn
from glitchwatch.report.filing.webhook import Webhook
from glitchwatch.store.folders import Store


@dataclass(frozen=True, slots=True)
class Destination:
    name: str  # github, jira, zip or webhook
    label: str  # for a button: "Jira QA"
    target: Tracker | Bundle | Webhook

    def check(self, issues: int = 1, needs_secrets: bool = True) -> None:
        """Raises for what is wrong before anything is sent, such as a missing token."""
        match self.target:
            case Bundle() as bundle:
                if issues > 1 and not bundle.takes_many:
                    raise GlitchwatchError(
                        "A zip holds one issue. For several, give --zip a folder."
                    )
            case Webhook() if issues > 1:
                raise GlitchwatchError("So as not to flood it, give --webhook one issue at a time.")
            case _ if not needs_secrets:
                pass
            case Webhook() as hook:
                hook.addressed()
            case tracker:
                tracker.credential()


def destinations(
    *,
    github: str | None = None,
    jira: str | None = None,
    zip_to: Path | None = None,
    webhook: str | None = None,
    labels: Sequence[str] = (),
    github_release: str | None = None,
    jira_type: str | None = None,
    jira_fields: Sequence[str] = (),
) -> list[Destination]:
    """Those that the flags name. If they name none, the trackers that the environment names."""
    if (github, jira, zip_to, webhook) == (None,) * 4:
        github = privacy.variable("GLITCHWATCH_GITHUB") or None
        jira = privacy.variable("GLITCHWATCH_JIRA") or None
    found = []
    if github is not None:
        release = github_release or privacy.variable("GLITCHWATCH_GITHUB_RELEASE") or None
        found.append(Destination("github", f"GitHub {github}", GitHub(github, labels, release)))
    if jira is not None:
        type_ = jira_type or privacy.variable("GLITCHWATCH_JIRA_TYPE") or "Bug"
        found.append(Destination("jira", f"Jira {jira}", Jira(jira, type_, labels, jira_fields)))
    if zip_to is not None:
        found.append(Destination("zip", "a zip", Bundle(zip_to)))
    if webhook is not None:
        found.append(Destination("webhook", "the webhook", Webhook(webhook)))
    return found


def file_issue(
    store: Store,
    issue: Issue,
    destination: Destination,
    warn: Warn = lambda _: None,
    *,
    new_ticket: bool = False,
    only_news: bool = False,
) -> Filed:
    """May take minutes, and tells `warn` what it waits for. Raises GlitchwatchError."""
    match destination.target:
        case Bundle() as bundle:
            return bundle.write(issue)
        case Webhook() as hook:
            return hook.announce(issue, warn)
        case tracker:
            return tickets.file(
                store, issue, tracker, tickets.FilingOptions(new_ticket, only_news), warn
            )


def preview(
    store: Store,
    issue: Issue,
    destination: Destination,
    *,
    new_ticket: bool = False,
    only_news: bool = False,
) -> Preview:
    """Needs no secret and no network, and records nothing."""
    match destination.target:
        case Bundle() | Webhook() as target:
            return target.preview(issue)
        case tracker:
            return tickets.preview(
                store, issue, tracker, tickets.FilingOptions(new_ticket, only_news)
            )
