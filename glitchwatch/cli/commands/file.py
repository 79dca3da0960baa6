from typing import Annotated

import typer

from glitchwatch.cli import filing, options

Ids = Annotated[
    list[str] | None, typer.Argument(metavar="ISSUE", help="Issues' ids, or their starts.")
]
Confirmed = Annotated[
    bool, typer.Option("--confirmed", help="Every confirmed issue; comment only with news.")
]
NewTicket = Annotated[
    bool, typer.Option("--new-ticket", help="Make a ticket, though the issue may have one.")
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would be sent, and send none.")]


def file(
    ids: Ids = None,
    confirmed: Confirmed = False,
    github: filing.GitHub = None,
    jira: filing.Jira = None,
    zip_to: filing.Zip = None,
    webhook: filing.Webhook = None,
    labels: filing.Labels = None,
    github_release: filing.GitHubRelease = None,
    jira_type: filing.JiraType = None,
    jira_fields: filing.JiraFields = None,
    new_ticket: NewTicket = False,
    dry_run: DryRun = False,
    out: options.Out = options.DEFAULT_OUT,
    json: options.Json = False,
) -> None:
    """File issues to GitHub, Jira or a zip. Filing one again comments on its ticket."""
    from glitchwatch.cli.reading import existing_store
    from glitchwatch.core.errors import GlitchwatchError
    from glitchwatch.issues import RESOLVED, list_issues
    from glitchwatch.report.filing import destinations
    from glitchwatch.report.filing.printing import Batch
    from glitchwatch.report.terminal.console import warn

    if bool(ids) == confirmed:
        raise GlitchwatchError(
            "Give issues' ids, or else --confirmed. `glitchwatch issues` has them."
        )
    if confirmed and new_ticket:
        raise GlitchwatchError("--new-ticket would double every ticket. Give it issues' ids.")
    store = existing_store(out)
    chosen = destinations(
        github=github,
        jira=jira,
        zip_to=zip_to,
        webhook=webhook,
        labels=labels or (),
        github_release=github_release,
        jira_type=jira_type,
        jira_fields=jira_fields or (),
    )
    if not chosen:
        raise GlitchwatchError("Say where: --github OWNER/NAME, --jira PROJECT or --zip PATH.")
    listing = list_issues(store)
    issues = list({issue.id: issue for issue in map(listing.find, ids or [])}.values())
    if confirmed:
        issues = [i for i in listing.issues if i.is_confirmed and i.status != RESOLVED]
    for problem in listing.problems:
        warn(problem)
    if not issues:
        warn(f"No issue in {out} is confirmed, so none is filed.")
    for destination in chosen:
        destination.check(len(issues), needs_secrets=not dry_run)
    batch = Batch(store, issues, new_ticket, confirmed, json)
    are_whole = list(map(batch.preview if dry_run else batch.file, chosen))
    raise typer.Exit(0 if all(are_whole) and not (confirmed and listing.problems) else 2)
