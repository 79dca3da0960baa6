import subprocess
import sys

TRIM = """
import psutil
from glitchwatch.system import heap

class Once:
    waits = iter([False, True])
    def wait(self, _seconds):
        return next(self.waits)

def resident():
    return psutil.Process().memory_info().rss
"""

# Blocks under glibc's limit for mapping, with a kept one after each so that none is at the top.
BURST = """
freed, kept = zip(*((bytearray(b"x") * 100_000, bytearray(1000)) for _ in range(1000)))
del freed
before = resident()
heap.keep_trimming(Once())
print(before - resident())
"""

THREADS = """
import threading
from glitchwatch.cli.main import app

app(["daemon", "--help"], standalone_mode=False)
bytearray(30_000_000)  # once one so large is freed, glibc maps no smaller one by itself
before, together = resident(), threading.Barrier(4)

def hold_a_frame():
    frame = bytearray(b"x") * 25_000_000
    together.wait()

threads = [threading.Thread(target=hold_a_frame) for _ in range(4)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
heap.keep_trimming(Once())
print(resident() - before)
"""


def printed_by(script):
    return int(subprocess.check_output([sys.executable, "-c", TRIM + script]).split()[-1])


def test_what_a_burst_has_freed_goes_back_to_the_system():
    assert printed_by(BURST) > 50_000_000


def test_so_does_what_the_threads_of_a_live_command_have_freed():
    assert printed_by(THREADS) < 25_000_000
