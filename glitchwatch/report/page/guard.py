"""Keeps other sites, and other users of this machine, out of the served report."""

import re
import secrets
from email.message import Message
from http import HTTPStatus

# Any port, for an SSH tunnel. A name that an attacker has pointed at 127.0.0.1 is not one of these.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d{1,5})?")


class Refusal(Exception):
    def __init__(self, status: HTTPStatus, text: str) -> None:
        super().__init__(text)
        self.status = status


def admit(method: str, target: str, headers: Message, token: str) -> str:
    """Gives what follows the token in the request's target.

    The token is in the path and not in a cookie, which every other port of 127.0.0.1 would be sent.
    """
    hosts = headers.get_all("Host", [])
    if len(hosts) != 1 or not _OWN_HOST.fullmatch(hosts[0]):
        raise Refusal(HTTPStatus.FORBIDDEN, "This report is served at 127.0.0.1 only.")
    changes = method not in ("GET", "HEAD")
    origin, site = headers.get("Origin"), headers.get("Sec-Fetch-Site", "none")
    is_foreign = origin != f"http://{hosts[0]}" and (changes or origin is not None)
    is_followed_link = not changes and headers.get("Sec-Fetch-Dest") == "document"
    if is_foreign or (site not in ("same-origin", "none") and not is_followed_link):
        raise Refusal(HTTPStatus.FORBIDDEN, "Only the report's own page may ask for this.")
    given, slash, rest = target.removeprefix("/").partition("/")
    if not (slash and secrets.compare_digest(given.encode(), token.encode())):
        raise Refusal(
            HTTPStatus.FORBIDDEN,
            "Open the whole address that `glitchwatch report --serve` printed. "
            "It changes at each start.",
        )
    if changes and headers.get_content_type() != "application/json":
        raise Refusal(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "Send application/json.")
    return rest
