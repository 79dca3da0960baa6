"""`report --serve`: HTTP on loopback, for one person's browser."""

import os
import re
import secrets
import socketserver
import threading
import traceback
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import BinaryIO

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.report.filing import Destination
from glitchwatch.report.filing.privacy import without_secrets
from glitchwatch.report.page import markup, routes
from glitchwatch.report.page.contents import Scope
from glitchwatch.report.page.desk import Desk
from glitchwatch.report.page.guard import Refusal, admit
from glitchwatch.report.page.ranges import wanted_bytes
from glitchwatch.report.page.routes import Answer
from glitchwatch.report.page.sending import Sender
from glitchwatch.store.folders import Store

_LOOPBACK = "127.0.0.1"
_MOST_BODY_BYTES = 4096
_STOP_POLL_S = 0.05
_HEADERS = {
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",  # the address holds the token
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
}


@contextmanager
def serving(
    store: Store, scope: Scope, trackers: Sequence[Destination] = (), port: int = 0
) -> Iterator[str]:
    """Gives the page's address, with its secret token."""
    desk = Desk(store, scope)
    with closing(Sender(store, trackers)) as sender, _listen(desk, sender, port) as server:
        threading.Thread(target=server.serve_forever, args=[_STOP_POLL_S], daemon=True).start()
        try:
            yield f"http://{_LOOPBACK}:{server.server_address[1]}/{server.token}/"
        finally:
            server.shutdown()


class _Server(socketserver.ThreadingTCPServer):
    # Not HTTPServer, which asks DNS for its own name.
    allow_reuse_address = os.name != "nt"  # on Windows it would let two programs share the port
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, desk: Desk, sender: Sender, port: int) -> None:
        self.desk, self.sender, self.token = desk, sender, secrets.token_urlsafe(24)
        super().__init__((_LOOPBACK, port), _Handler)


def _listen(desk: Desk, sender: Sender, port: int) -> _Server:
    try:
        return _Server(desk, sender, port)
    except OSError as error:
        raise GlitchwatchError(
            f"The report cannot be served on port {port}: {error.strerror}. "
            "Give another --port, or leave it out."
        ) from error


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    server_version, sys_version = "glitchwatch", ""
    timeout = 30  # a paused video stops reading, and would hold its file open

    def handle(self) -> None:
        with suppress(OSError):  # a browser hangs up at every seek
            super().handle()

    def log_message(self, *_: object) -> None:
        """Each line would hold the token."""

    def do_GET(self) -> None:
        answer = self._answer()
        if isinstance(answer.body, bytes):
            return self._send_bytes(answer, answer.body)
        try:
            file = answer.body.open("rb")
        except OSError:
            return self.send_error(HTTPStatus.NOT_FOUND)
        with file:
            return self._send_file(answer, file)

    do_HEAD = do_POST = do_GET

    def end_headers(self) -> None:
        policy = f"{markup.policy(served=True)}; frame-ancestors 'none'"
        for name, value in {**_HEADERS, "Content-Security-Policy": policy}.items():
            self.send_header(name, value)
        super().end_headers()

    def _answer(self) -> Answer:
        desk, sender = self.server.desk, self.server.sender
        try:
            body = self._body()
            target = admit(self.command, self.path, self.headers, self.server.token)
            if self.command == "POST":
                return routes.post(desk, sender, target, body)
            return routes.get(desk, sender, target)
        except Refusal as refusal:
            status, text = refusal.status, str(refusal)
        except (GlitchwatchError, OSError) as error:
            status, text = HTTPStatus.CONFLICT, without_secrets(str(error))
        except Exception:  # noqa: BLE001 - the page must hear of it
            traceback.print_exc()
            status = HTTPStatus.INTERNAL_SERVER_ERROR
            text = "This is a fault in glitchwatch. Please report it, with what its terminal shows."
        return routes.as_json({"error": text}, status)

    def _body(self) -> bytes:
        length = self.headers.get("Content-Length", "0")
        if not re.fullmatch(r"[0-9]{1,9}", length) or int(length) > _MOST_BODY_BYTES:
            raise Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "This request is too large.")
        return self.rfile.read(int(length))

    def _send_bytes(self, answer: Answer, body: bytes) -> None:
        self._start(answer, answer.status, len(body), {})
        if self.command != "HEAD":
            self.wfile.write(body)

    def _send_file(self, answer: Answer, file: BinaryIO) -> None:
        size = os.fstat(file.fileno()).st_size
        part = wanted_bytes(self.headers.get("Range"), size)
        status, headers = HTTPStatus.OK, {"Accept-Ranges": "bytes"}
        if part is None:
            part = range(size)
        elif part:
            status = HTTPStatus.PARTIAL_CONTENT
            headers["Content-Range"] = f"bytes {part[0]}-{part[-1]}/{size}"
        else:
            status = HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE
            headers["Content-Range"] = f"bytes */{size}"
        self._start(answer, status, len(part), headers)
        if part and self.command != "HEAD":
            self.connection.sendfile(file, part.start, len(part))

    def _start(self, answer: Answer, status: int, length: int, headers: dict[str, str]) -> None:
        self.send_response(status)
        kept = "private, max-age=3600" if answer.may_be_kept else "no-store"
        usual = {"Content-Type": answer.type, "Content-Length": str(length), "Cache-Control": kept}
        for name, value in (usual | headers).items():
            self.send_header(name, value)
        self.end_headers()
