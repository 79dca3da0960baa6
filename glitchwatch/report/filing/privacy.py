"""Where the trackers' and the webhook's secrets come from."""

import os
import re
from collections.abc import Iterable

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.store.scrubber import known_credentials
from glitchwatch.system import credentials

GITHUB_TOKENS = "GH_TOKEN", "GITHUB_TOKEN"  # in the order that GitHub's own tool reads them
JIRA_TOKEN = "JIRA_API_TOKEN"
WEBHOOK_ADDRESS = "GLITCHWATCH_WEBHOOK_URL"
SECRET_VARIABLES = *GITHUB_TOKENS, JIRA_TOKEN, WEBHOOK_ADDRESS


def variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def secret(names: Iterable[str], remedy: str) -> str:
    """The first of these variables that is set."""
    for name in names:
        if value := variable(name):
            if not re.fullmatch(r"[!-~]+", value):  # the HTTP library would quote it in its error
                raise GlitchwatchError(
                    f"{name} has a space, a line break or a character outside ASCII. Copy it again."
                )
            return value
    raise GlitchwatchError(f"{name} is not set. {remedy}")


def without_secrets(text: str, more: Iterable[str] = ()) -> str:
    """For a message to this machine's user, who needs its paths."""
    return credentials.hide(text, [*more, *known_credentials()])
