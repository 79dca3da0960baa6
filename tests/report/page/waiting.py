"""Waits for a browser, on a machine that may be busy."""

import time

PATIENCE_S = 90


def eventually(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)
