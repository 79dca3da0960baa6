"""Keeps other sites, and other users of this machine, out of the served report."""

import re
import secrets

from werkzeug import Request
from werkzeug.exceptions import (
    Forbidden,
    MethodNotAllowed,
    RequestEntityTooLarge,
    UnsupportedMediaType,
)

from glitchwatch.report.page import markup

# Any port, for an SSH tunnel. A name that an attacker has pointed at 127.0.0.1 is not one of these.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d{1,5})?")
_MAX_BODY_BYTES = 1 << 20  # the ids of a night's incidents


def security_headers() -> dict[str, str]:
    return {
        "Content-Security-Policy": f"{markup.policy(served=True)}; frame-ancestors 'none'",
        "X-Frame-Options": "DENY",
        "X-Content-Type-Options": "nosniff",
        "Referrer-Policy": "same-origin",  # the address holds the token
        "Cross-Origin-Resource-Policy": "same-origin",
        "Cross-Origin-Opener-Policy": "same-origin",
    }


def admit(request: Request, token: str) -> str:
    """Gives what follows the token in the request's path.

    The token is in the path and not in a cookie, which every other port of 127.0.0.1 would be sent.
    """
    headers, request.max_content_length = request.headers, _MAX_BODY_BYTES
    length = headers.get("Content-Length", "0")
    if not re.fullmatch(r"[0-9]{1,9}", length) or int(length) > _MAX_BODY_BYTES:
        raise RequestEntityTooLarge("This request is too large.")
    if not _OWN_HOST.fullmatch(host := headers.get("Host", "")):
        raise Forbidden("This report is served at 127.0.0.1 only.")
    if request.method not in ("GET", "HEAD", "POST"):
        raise MethodNotAllowed(description="Send GET, HEAD or POST.")
    changes = request.method == "POST"
    origin, site = request.origin, headers.get("Sec-Fetch-Site", "none")
    is_foreign = origin != f"http://{host}" and (changes or origin is not None)
    is_followed_link = not changes and headers.get("Sec-Fetch-Dest") == "document"
    if is_foreign or (site not in ("same-origin", "none") and not is_followed_link):
        raise Forbidden("Only the report's own page may ask for this.")
    given, slash, rest = request.path.removeprefix("/").partition("/")
    if not (slash and secrets.compare_digest(given.encode(), token.encode())):
        raise Forbidden(
            "This address is incomplete or out of date: it changes at each start. Open the whole "
            "address that `glitchwatch report --serve` printed last."
        )
    if changes and request.mimetype != "application/json":
        raise UnsupportedMediaType("Send application/json.")
    return rest
