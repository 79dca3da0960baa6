"""index.html: the template, with its style, its scripts and the summary inside it."""

import base64
import hashlib
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2

from glitchwatch.issues import NEW
from glitchwatch.report.wording import UNDECIDED, status_word

FORMAT = 1
GENERATOR = "glitchwatch report"

_SCRIPTS = (
    *("elements", "source", "overview", "timeline", "filters", "builds", "list", "selection"),
    *("issue", "player", "media", "comparison", "messages", "live", "triage", "editing", "filing"),
    *("clip-timeline", "log-view", "keys", "start"),
)
_MAX_PLAIN = 100  # issues, in the page for browsers that run no scripts


def render(summary: dict[str, Any]) -> bytes:
    page = _template("page.html").render(
        generator=f"{GENERATOR} {FORMAT}",
        policy=policy(summary["served"]),
        style=_style(),
        script=_script(),
        summary=summary,
        status_word=lambda kind, status: UNDECIDED if status == NEW else status_word(kind, status),
        most_plain=_MAX_PLAIN,
    )
    return page.encode(errors="backslashreplace")


def render_problem(text: str) -> bytes:
    """For a person who opened an address that gives no report."""
    return _template("problem.html").render(style=_style(), text=text).encode()


@cache
def policy(served: bool) -> str:
    """Nothing is loaded from elsewhere, and no style or inline script but ours applies."""
    own = "'self'" if served else "'self' file:"
    rules = [
        "default-src 'none'",
        f"script-src {_digest(_script())}" + ("" if served else f" {own}"),
        f"style-src {_digest(_style())}",
        f"img-src {own} data:",
        f"media-src {own}",
        "base-uri 'none'",
        "form-action 'none'",
    ]
    return "; ".join([*rules, "connect-src 'self'"] if served else rules)


@cache
def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.from_string(_asset(name))


def _style() -> str:
    return _asset("page.css") + _asset("clip-timeline.css")


def _script() -> str:
    return "\n".join(['"use strict";', *(_asset(f"{name}.js") for name in _SCRIPTS)])


@cache
def _asset(name: str) -> str:
    # Read as text, so that a checkout with Windows line ends has the digests that a browser finds.
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
