"""Where a daemon listens, and how it treats its senders."""

from dataclasses import dataclass
from pathlib import Path

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.daemon.authenticator import check_keys
from glitchwatch.daemon.keys import KeyFolder
from glitchwatch.daemon.listener import endpoint, loopback_endpoint
from glitchwatch.daemon.stream import LiveStream, MakeStream
from glitchwatch.sdk import protocol

NO_LOCAL = "off"


@dataclass(frozen=True, slots=True)
class Settings:
    address: str = protocol.DEFAULT_ADDRESS
    game: str | None = None  # for senders that name none
    build: str | None = None
    # False for a sender that steps its own clock and may pause: its waiting is no still screen.
    real_time: bool = True
    tell_status: bool = True  # False where the sender tells the same user itself
    gives_way: bool = False  # to a game that someone may be playing on this machine
    keys: Path | None = None  # with this folder, `address` takes only the rigs that it allows
    # With keys, the address for this machine's senders, or NO_LOCAL. None tries the usual one.
    local: str | None = None
    make_stream: MakeStream = LiveStream

    def check(self) -> None:
        if self.keys is None:
            if self.local is not None:
                raise GlitchwatchError("--local needs --keys. Without keys, give --listen alone.")
            loopback_endpoint(self.address)
            return
        endpoint(self.address)
        if self.local not in (None, NO_LOCAL):
            loopback_endpoint(self.local)
        check_keys(KeyFolder(self.keys))
