"""Shared memory between users and containers, which only root can set up."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from glitchwatch.runs.events import Notice
from tests.daemon.rig import DEADLINE_S, until
from tests.daemon.sharing import is_shared
from tests.hooks.rig import REPOSITORY, daemon
from tests.hooks.test_c import OK, build_driver, game, marked

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")

NOBODY = "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"
CONTAINER = "unshare", "--pid", "--mount-proc", "--kill-child"
SMALL_SHM = "unshare", "--mount", "sh", "-c", 'mount -t tmpfs -o size=4k none /dev/shm && exec "$@"'


@pytest.fixture(scope="module")
def driver():
    with TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield build_driver(Path(folder), "undefined")


@contextmanager
def playing(driver, before):
    with daemon() as witness, game(driver, witness.address, before=before) as call:
        until(lambda: call("connected"))
        yield witness, lambda: call("send", *marked(5)) == OK


@pytest.mark.parametrize(("before", "cause"), [(NOBODY, "is denied"), (CONTAINER, "is not found")])
def test_a_game_that_is_kept_apart_uses_the_socket_and_the_daemon_says_why(driver, before, cause):
    with playing(driver, before) as (witness, send):

        def notices():
            return [e.text for e in witness.events if isinstance(e, Notice) and "socket" in e.text]

        until(lambda: send() and notices() and len(witness.frames()) > 5)
        assert all(frame.data[0] == 5 and not is_shared(frame) for frame in witness.frames())
        (notice,) = notices()
        assert cause in notice and "run both as one user" in notice and not witness.problems()


def test_another_user_cannot_read_the_frames(driver):
    with playing(driver, ()) as (witness, send):
        until(lambda: send() and any(map(is_shared, witness.frames())))
        links = Path(f"/proc/{os.getpid()}/fd").iterdir()
        link = next(link for link in links if "memfd:glitchwatch-" in os.path.realpath(link))
        read = "head", "-c", "1", link
        assert subprocess.run(read, capture_output=True).returncode == 0
        assert b"Permission denied" in subprocess.run([*NOBODY, *read], capture_output=True).stderr


def test_a_small_dev_shm_makes_no_difference():
    code = """if True:
        import numpy as np
        from glitchwatch.sdk import Client
        from tests.daemon.sharing import is_shared, receiving

        pixels = np.full((1080, 1920, 4), 7, np.uint8)
        with receiving() as receiver, Client(receiver.address) as client:
            receiver.share_with(client, pixels)
            assert client.send(pixels) and is_shared(frame := receiver.frame())
            assert frame.data == pixels.tobytes()
    """
    command = [*SMALL_SHM, "sh", sys.executable, "-c", code]
    subprocess.run(command, cwd=REPOSITORY, timeout=DEADLINE_S, check=True)
