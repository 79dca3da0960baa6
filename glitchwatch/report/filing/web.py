"""HTTP for requests that carry a secret and must not be repeated by accident."""

import ipaddress
import json
import logging
import math
import os
import re
import ssl
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from pathlib import Path
from time import sleep, time
from typing import Any, Self, TypeAlias

import httpx
import truststore

from glitchwatch import __version__
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.report.filing.document import shortened
from glitchwatch.report.filing.privacy import without_secrets
from glitchwatch.system.credentials import HIDDEN

TIMEOUT_S = 30.0
MAX_WAIT_S = 120.0  # for one request's rate limits, in all

_DEFAULT_WAIT_S = 60.0  # what GitHub asks for when its answer names no time
_MAX_TRIES = 6  # redirects and waits together
_MAX_QUOTE_LENGTH = 400
_NEVER_SENT = httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError

Warn: TypeAlias = Callable[[str], None]


class RequestRefused(GlitchwatchError):
    """The request was not carried out."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class OutcomeUnknown(GlitchwatchError):
    """The request may have been carried out."""


@dataclass(frozen=True, slots=True)
class Attachment:
    name: str
    path: Path
    media_type: str


@dataclass(frozen=True, slots=True)
class Request:
    method: str
    address: str = field(repr=False)
    body: Any = None  # JSON
    file: Attachment | None = None
    form_field: str | None = None  # with none, the file is the whole body
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Service:
    name: str
    address: str = field(repr=False)
    remedies: Mapping[int, str]  # by status
    headers: Mapping[str, str] = field(default_factory=dict)
    scheme: str | None = None  # of the Authorization header; with none, the address is the secret

    def show(self, request: Request) -> dict[str, Any]:
        """A request as --dry-run prints it."""
        headers = _headers(self, request, HIDDEN)
        address = request.address if self.scheme else HIDDEN
        shown: dict[str, Any] = {"method": request.method, "url": address, "headers": headers}
        if file := request.file:
            size = file.path.stat().st_size
            return shown | {"file": {"name": file.name, "path": str(file.path), "bytes": size}}
        return shown | {"body": request.body}


def checked_address(text: str, variable: str, *, is_base: bool = True) -> str:
    """No error repeats the text, which may hold a secret."""
    try:
        url = httpx.URL(text)
        is_named = re.fullmatch(rb"(?:[\w-]{1,63}(?:\.|$))+|[\da-f:.]*:[\da-f:.]*", url.raw_host)
        is_valid = url.scheme in ("http", "https") and bool(is_named) and (url.port or 0) < 65536
    except (httpx.InvalidURL, ValueError):
        is_valid = False
    if not is_valid:
        raise GlitchwatchError(f"{variable} is not a web address. It should begin with https://.")
    if url.scheme == "http" and not _is_loopback(url.host):
        raise GlitchwatchError(
            f"{variable} begins with http://, which would send a secret unencrypted. Use https://."
        )
    if is_base and (url.userinfo or url.query or url.fragment):
        raise GlitchwatchError(f"{variable} has a password, a ? or a # in it. Leave that part out.")
    return str(url).rstrip("/?#") if is_base else text


def same_origin(one: str, other: str) -> bool:
    try:
        first, second = httpx.URL(one), httpx.URL(other)
        return (first.scheme, first.netloc) == (second.scheme, second.netloc)
    except (httpx.InvalidURL, ValueError):
        return False


def host(address: str) -> str:
    return httpx.URL(address).netloc.decode()


def _is_loopback(name: str) -> bool:
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name == "localhost"


class Client:
    """Repeats a request only when the service has said that it did not carry it out."""

    def __init__(self, service: Service, credential: str, warn: Warn) -> None:
        self._service, self._credential, self._warn = service, credential, warn
        self._name = service.name + (f" at {host(service.address)}" if service.scheme else "")
        is_secure = httpx.URL(service.address).scheme == "https"
        try:
            self._http = httpx.Client(
                timeout=TIMEOUT_S,
                trust_env=is_secure,  # a proxy could read a plain request
                verify=_certificates() if is_secure else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            )
        except (OSError, ValueError, ImportError, httpx.InvalidURL):
            raise RequestRefused(
                "The proxy or certificate settings cannot be used. "
                "Check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE."
            ) from None

    def __enter__(self) -> Self:
        logging.getLogger("httpx").addFilter(self._may_log)
        return self

    def __exit__(self, *_: object) -> None:
        logging.getLogger("httpx").removeFilter(self._may_log)
        self._http.close()

    def _may_log(self, record: logging.LogRecord) -> bool:
        """httpx logs each address."""
        return bool(self._service.scheme) or host(self._service.address) not in record.getMessage()

    def get(self, address: str, absent: Collection[int] = (), **query: str | int) -> Any:
        """None if the answer has one of the `absent` statuses."""
        try:
            return self.json(Request("GET", str(httpx.URL(address, params=query or None))))
        except RequestRefused as error:
            if error.status in absent:
                return None
            raise

    def json(self, request: Request) -> Any:
        response = self.send(request)
        with self.reading():
            return response.json()

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Around code that trusts an answer to have its documented shape."""
        try:
            yield
        except (LookupError, TypeError, ValueError, AttributeError, RecursionError):
            raise self._unexpected_answer() from None

    def _unexpected_answer(self) -> OutcomeUnknown:
        return OutcomeUnknown(
            f"{self._name} did not answer as its API does. "
            "Check the address, and that no sign-in page stands in front of it."
        )

    def send(self, request: Request) -> httpx.Response:
        address, left_s = request.address, MAX_WAIT_S
        for tries_left in reversed(range(_MAX_TRIES)):
            response = self._exchange(request, address)
            wait_s = _asked_wait_s(response)
            if wait_s is not None:
                if wait_s > left_s or not tries_left:
                    raise RequestRefused(
                        f"{self._name} is limiting requests ({response.status_code}). "
                        f"Try again in {math.ceil(wait_s / 60) or 1:,} min.",
                        429,
                    )
                self._warn(f"{self._name} is limiting requests. Waiting {wait_s:.0f} s.")
                sleep(wait_s)
                left_s -= wait_s
            elif response.is_redirect:
                address = self._redirected(response)
            else:
                return self._checked(response)
        raise RequestRefused(f"{self._name} keeps redirecting. Check the address.")

    def _exchange(self, request: Request, address: str) -> httpx.Response:
        headers = _headers(self._service, request, self._credential)
        try:
            with ExitStack() as files:
                body = _body(request, files)
                return self._http.request(request.method, address, headers=headers, **body)
        except _NEVER_SENT as error:
            raise RequestRefused(
                f"{self._name} cannot be reached{self._cause(error)}. Check the network and the "
                "address. HTTPS_PROXY names a proxy, and SSL_CERT_FILE your own certificates."
            ) from None
        except httpx.TimeoutException:
            raise OutcomeUnknown(f"{self._name} did not answer within {TIMEOUT_S:g} s.") from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise OutcomeUnknown(
                f"The connection to {self._name} broke{self._cause(error)}."
            ) from None

    def _redirected(self, response: httpx.Response) -> str:
        status, onward = response.status_code, response.next_request
        if status not in (301, 307, 308) and response.request.method != "GET":
            raise self._unexpected_answer()  # these may come after the request was carried out
        if onward is None or not same_origin(str(onward.url), str(response.request.url)):
            raise RequestRefused(
                f"{self._name} redirects to another site ({status}), where secrets are not sent. "
                "If it has moved, give its new address.",
                status,
            )
        return str(onward.url)

    def _checked(self, response: httpx.Response) -> httpx.Response:
        status = response.status_code
        # With a bad token Jira answers as for an anonymous user: 404, or 200 and an empty search.
        if "FAILED" in response.headers.get("x-seraph-loginreason", ""):
            status = 401
        if 200 <= status < 300:
            return response
        answer = f"{self._name} answered {status}{self._cause(_error_text(response))}."
        if status >= 500:
            raise OutcomeUnknown(f"{answer} The fault is on its side.")
        raise RequestRefused(f"{answer} {self._service.remedies.get(status, '')}".strip(), status)

    def _cause(self, cause: object) -> str:
        """A webhook's receiver may repeat any part of its address, so it is never quoted."""
        if not (self._service.scheme and str(cause)):
            return ""
        text = without_secrets(str(cause), [self._credential])
        return f" ({shortened(text, _MAX_QUOTE_LENGTH).rstrip('.')})"


def _certificates() -> ssl.SSLContext | bool:
    """The system's, which include a company proxy's. True leaves it to the two variables."""
    if os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR"):
        return True
    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def _headers(service: Service, request: Request, credential: str) -> dict[str, str]:
    headers = {"User-Agent": f"glitchwatch/{__version__}", **service.headers, **request.headers}
    if service.scheme:
        headers["Authorization"] = f"{service.scheme} {credential}"
    if request.body is not None:
        headers["Content-Type"] = "application/json"
    elif request.file and not request.form_field:
        headers["Content-Type"] = request.file.media_type
    return headers


def _body(request: Request, files: ExitStack) -> dict[str, Any]:
    if request.file is None:
        return {} if request.body is None else {"content": json.dumps(request.body).encode()}
    try:
        stream = files.enter_context(request.file.path.open("rb"))
    except OSError as error:
        raise RequestRefused(f"It cannot be read: {error.strerror}.") from None
    if request.form_field:
        return {"files": {request.form_field: (request.file.name, stream, request.file.media_type)}}
    return {"content": stream}


def _asked_wait_s(response: httpx.Response) -> float | None:
    """None unless the answer is a rate limit, which GitHub also sends as a 403."""
    status, headers = response.status_code, response.headers
    is_spent = headers.get("x-ratelimit-remaining") == "0"
    if status == 403:
        if not (is_spent or "retry-after" in headers or "rate limit" in response.text.lower()):
            return None
    elif status != 429:
        return None
    told, reset = headers.get("retry-after", ""), headers.get("x-ratelimit-reset", "")
    readings: list[Callable[[], float]] = [
        lambda: float(told),
        lambda: _until_s(parsedate_to_datetime(told).timestamp(), response),
        lambda: _until_s(float(reset if is_spent else ""), response),
    ]
    for reading in readings:
        with suppress(ValueError, OverflowError):
            if math.isfinite(wait_s := reading()):
                return max(0.0, wait_s)
    return _DEFAULT_WAIT_S


def _until_s(unix_s: float, response: httpx.Response) -> float:
    """By the server's clock, since a test rig's is often wrong."""
    try:
        return unix_s - parsedate_to_datetime(response.headers.get("date", "")).timestamp()
    except ValueError:
        return unix_s - time()


def _error_text(response: httpx.Response) -> str:
    """The words in GitHub's or Jira's description of an error."""
    try:
        fields = response.json()
        errors = fields.get("errors") or []
        if isinstance(errors, dict):
            errors = [f"{name}: {text}" for name, text in errors.items()]
        parts = [fields.get("message"), *fields.get("errorMessages", []), *errors]
    except (ValueError, AttributeError, TypeError, RecursionError):
        return ""
    return "; ".join(part if isinstance(part, str) else json.dumps(part) for part in parts if part)
