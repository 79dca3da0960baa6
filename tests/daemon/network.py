"""A daemon with keys, and a relay to it, all on free loopback ports."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from glitchwatch.daemon.keys import KeyFolder, read_rig_key
from glitchwatch.daemon.listener import ANY_FREE_PORT
from glitchwatch.daemon.relay import Relay
from glitchwatch.daemon.server import Settings
from tests.daemon.rig import Rig, stopping


def make_keys(path, *rigs):
    folder = KeyFolder(path)
    folder.add(rigs or ["rig-1"])
    return folder


def key_of(folder, rig="rig-1"):
    return read_rig_key(folder.rig_file(rig))


def guarded(folder, out=None, address=ANY_FREE_PORT, local=ANY_FREE_PORT):
    """With no `folder`, a daemon that asks for no key."""
    how = {"keys": folder.path, "local": local} if folder else {}
    return stopping(Rig(out, None, Settings(address, real_time=False, **how)))


@contextmanager
def relaying(address, key=None, quality=None):
    relay, stop = Relay(ANY_FREE_PORT, address, key, quality), threading.Event()
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(relay.run, stop)
        try:
            yield relay
        finally:
            stop.set()
    running.result()
