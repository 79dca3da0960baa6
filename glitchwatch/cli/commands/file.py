from typing import Annotated

import typer

from glitchwatch.cli import filing, options
from glitchwatch.core.errors import GlitchwatchError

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
    from glitchwatch.report.filing import destinations
    from glitchwatch.report.filing.batch import file_all

    if bool(ids) == confirmed:
        raise GlitchwatchError(
            "Give issues' ids, or else --confirmed. `glitchwatch issues` has them."
        )
    if confirmed and new_ticket:
        raise GlitchwatchError("--new-ticket would double every ticket. Give it issues' ids.")
    store = options.existing_store(out)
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
    raise typer.Exit(file_all(store, ids or [], chosen, new_ticket, dry_run, json))
