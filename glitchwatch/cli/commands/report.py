from pathlib import Path
from typing import Annotated

import typer

from glitchwatch.cli import filing, options, quota
from glitchwatch.core.errors import GlitchwatchError

To = Annotated[
    Path | None,
    typer.Option(
        "--to", metavar="PATH", show_default="OUT/report", help="The folder or .zip to write."
    ),
]
Runs = Annotated[
    list[str] | None,
    typer.Option("--run", metavar="ID", help="Only this run: a part of its id, or 'last'."),
]
Clips = Annotated[
    int | None,
    typer.Option(
        "--clips",
        min=0,
        metavar="N",
        show_default="3",
        help="The most clips of each issue to include.",
    ),
]
MaxSize = Annotated[
    int | None,
    typer.Option(
        "--max-size",
        parser=quota.parse_quota,
        metavar="SIZE",
        show_default="500MB",
        help="The most that its clips and full pictures take, or 'off'.",
    ),
]
Serve = Annotated[
    bool, typer.Option("--serve", help="Serve it on this machine, to decide, merge and file.")
]
Port = Annotated[
    int | None,
    typer.Option(
        "--port",
        min=0,
        max=65535,
        metavar="N",
        show_default="any free one",
        help="The port for --serve.",
    ),
]
Open = Annotated[bool, typer.Option("--open", help="Open it in the browser.")]


def report(
    out: options.Out = options.DEFAULT_OUT,
    runs: Runs = None,
    game: Annotated[str | None, typer.Option(help="Only this game's.")] = None,
    build: Annotated[str | None, typer.Option(help="Only this build's.")] = None,
    to: To = None,
    clips: Clips = None,
    max_bytes: MaxSize = None,
    open_browser: Open = False,
    serve: Serve = False,
    port: Port = None,
    github: filing.GitHub = None,
    jira: filing.Jira = None,
    labels: filing.Labels = None,
    github_release: filing.GitHubRelease = None,
    jira_type: filing.JiraType = None,
    jira_fields: filing.JiraFields = None,
) -> None:
    """Write the HTML report, or serve it for triage."""
    from glitchwatch.report.filing import destinations
    from glitchwatch.report.page import run

    written = {"--to": to, "--clips": clips, "--max-size": max_bytes}
    served = {"--port": port, "--github": github, "--jira": jira, "--label": labels}
    served |= {"--github-release": github_release, "--jira-type": jira_type}
    served |= {"--jira-field": jira_fields}
    for flag, value in (written if serve else served).items():
        if value is not None:
            remedy = "does not go with --serve. Leave one out" if serve else "needs --serve"
            raise GlitchwatchError(f"{flag} {remedy}.")
    request = run.ReportRequest(options.existing_store(out), runs or [], game, build, open_browser)
    if not serve:
        return run.write(request, to or out / "report", clips, max_bytes)
    trackers = destinations(
        github=github,
        jira=jira,
        labels=labels or (),
        github_release=github_release,
        jira_type=jira_type,
        jira_fields=jira_fields or (),
    )
    return run.serve(request, trackers, port or 0)
