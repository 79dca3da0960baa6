"""The flags that say where issues go. Give their values to `glitchwatch.report.filing`."""

from pathlib import Path
from typing import Annotated

import typer

Webhook = Annotated[
    str | None,
    typer.Option(
        "--webhook",
        metavar="STYLE",
        help="Announce issues at GLITCHWATCH_WEBHOOK_URL: slack, discord, teams or json.",
    ),
]
GitHub = Annotated[
    str | None,
    typer.Option("--github", metavar="OWNER/NAME", help="File to GitHub, with GITHUB_TOKEN."),
]
GitHubRelease = Annotated[
    str | None,
    typer.Option("--github-release", metavar="TAG", help="Upload clips to this release."),
]
Jira = Annotated[
    str | None,
    typer.Option(
        "--jira", metavar="PROJECT", help="File to Jira, with JIRA_URL, JIRA_EMAIL, JIRA_API_TOKEN."
    ),
]
JiraType = Annotated[
    str | None,
    typer.Option("--jira-type", metavar="NAME", show_default="Bug", help="A new ticket's type."),
]
JiraFields = Annotated[
    list[str] | None,
    typer.Option("--jira-field", metavar="ID=VALUE", help="Another field, as text or JSON."),
]
Labels = Annotated[
    list[str] | None, typer.Option("--label", metavar="NAME", help="A new ticket's label.")
]
Zip = Annotated[
    Path | None,
    typer.Option("--zip", metavar="PATH", help="Write a .zip, or one for each issue in a folder."),
]
