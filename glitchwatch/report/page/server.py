"""`report --serve`: HTTP on loopback, for one person's browser."""

import secrets
import socket
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

from werkzeug.serving import WSGIRequestHandler, make_server

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.report.filing import Destination
from glitchwatch.report.page.contents import Scope
from glitchwatch.report.page.filer import Filer
from glitchwatch.report.page.routes import application
from glitchwatch.report.page.store_cache import StoreCache
from glitchwatch.store.folders import Store

_LOOPBACK = "127.0.0.1"
_STOP_POLL_S = 0.05


@contextmanager
def serving(
    store: Store, scope: Scope, trackers: Sequence[Destination] = (), port: int = 0
) -> Iterator[str]:
    """Gives the page's address, with its secret token."""
    cache, token = StoreCache(store, scope), secrets.token_urlsafe(24)
    with closing(Filer(store, trackers)) as filer, _listen(port) as listening:
        app, fd = application(cache, filer, token), listening.fileno()
        server = make_server(_LOOPBACK, port, app, threaded=True, request_handler=_Handler, fd=fd)
        threading.Thread(target=server.serve_forever, args=[_STOP_POLL_S], daemon=True).start()
        try:
            yield f"http://{_LOOPBACK}:{server.port}/{token}/"
        finally:
            server.shutdown()


def _listen(port: int) -> socket.socket:
    """Werkzeug's own socket would exit on a port that is in use, or share it on Windows."""
    try:
        return socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise GlitchwatchError(
            f"The report cannot be served on port {port}: {error.strerror}. "
            "Give another --port, or leave it out."
        ) from error


class _Handler(WSGIRequestHandler):
    timeout = 30  # a paused video stops reading, and would hold its file open

    def log(self, *_: object) -> None:
        """Each line would hold the token."""
