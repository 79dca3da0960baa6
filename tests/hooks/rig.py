"""What every hook is tested against: the real daemon, and the protocol's byte fixtures."""

import json
import threading
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from glitchwatch.capture.hooks.wire import to_pixels
from glitchwatch.core.frame import Frame
from glitchwatch.daemon.listener import ANY_FREE_PORT
from glitchwatch.daemon.reports import is_report
from glitchwatch.daemon.server import Daemon, Settings
from glitchwatch.runs.events import Notice
from glitchwatch.sdk import protocol
from tests.daemon.rig import make_run, until

REPOSITORY = Path(__file__).parents[2]
FIXTURES = json.loads((REPOSITORY / "tests/sdk/protocol-1.json").read_text())
EXAMPLES = {example["name"]: example for example in FIXTURES["examples"]}

_ID_AND_POSITION = slice(16, 48)


class Witness(Daemon):
    """The real daemon, which also keeps each message that it has handled, in `messages`."""

    def __init__(self, out, address, detector):
        self.events, self.messages, self.result = [], [], None
        super().__init__(make_run(out, detector, self.events), Settings(address))
        self._real_handle, self._senders._handle = self._senders._handle, self._handle

    def _handle(self, message):
        reply = self._real_handle(message)
        self.messages.append(message)
        return reply

    def all(self, *kinds):
        return [message for message in list(self.messages) if isinstance(message, kinds)]

    def wait(self, kind, where=lambda message: True):
        """The first such message, once it has come."""
        return until(lambda: next(filter(where, self.all(kind)), None))

    def frames(self):
        return self.all(protocol.FrameMessage)

    def reports(self):
        """The title and severity of each, as they came."""
        markers = filter(is_report, self.all(protocol.Marker))
        return [(marker.name, marker.data[protocol.REPORT]) for marker in markers]

    def reported(self):
        """The saved records of reports, by title. It stops the daemon."""
        self.finish()
        return {each.record.title: each.record for each in self.saved() if each.record.title}

    def problems(self):
        return [event.text for event in self.events if isinstance(event, Notice) and event.problem]

    def saved(self):
        return self.run.store.listing().incidents

    def finish(self, should_abort=False):
        """Stops it, finishing its clips. Gives the run's record."""
        self.result = self.result or self.stop(should_abort=lambda: should_abort)
        return self.result


@contextmanager
def daemon(out=None, address=ANY_FREE_PORT, detector=None):
    """Its detector finds magenta unless another is given. With no `out`, nothing is kept."""
    with TemporaryDirectory() as scratch:
        witness = Witness(out or Path(scratch), address, detector)
        witness.start()
        try:
            yield witness
        finally:
            witness.finish(should_abort=True)


@contextmanager
def stalled(daemon):
    released, handle = threading.Event(), daemon._real_handle
    daemon._real_handle = lambda *arguments: released.wait() and handle(*arguments)
    try:
        yield
    finally:
        released.set()


def rgb(message):
    """A frame message's picture as the detectors see it: RGB, top row first."""
    pixels, order = to_pixels(message)
    return Frame(pixels, 0, 0, order).rgb()


def fixture_parts(name):
    return [bytes.fromhex(part) for part in EXAMPLES[name]["parts"]]


def assert_matches_fixture(name, parts, own_position=False):
    """`parts` is a header and a body. JSON may differ in spacing and key order.

    `own_position` is for a running sender, whose stream id, sequence and time are its own.
    """
    (header, body), (wanted_header, wanted_body) = parts, fixture_parts(name)
    header = bytearray(header)
    if own_position:
        header[_ID_AND_POSITION] = wanted_header[_ID_AND_POSITION]
    assert header.hex() == wanted_header.hex(), f"{name}: {header.hex()}"
    if EXAMPLES[name]["type"] == "frame":
        assert bytes(body) == wanted_body, f"{name}: {bytes(body).hex()}"
    else:
        assert json.loads(bytes(body)) == json.loads(wanted_body), f"{name}: {bytes(body)}"
