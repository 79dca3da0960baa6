import subprocess
import sys

# Blocks under glibc's limit for mapping, with a kept one after each so that none is at the top.
BURST = """
import psutil
from glitchwatch.system import heap

class Once:
    waits = iter([False, True])
    def wait(self, _seconds):
        return next(self.waits)

freed, kept = zip(*((bytearray(b"x") * 100_000, bytearray(1000)) for _ in range(1000)))
del freed
before = psutil.Process().memory_info().rss
heap.keep_trimming(Once())
print(before - psutil.Process().memory_info().rss)
"""


def test_what_a_burst_has_freed_goes_back_to_the_system():
    assert int(subprocess.check_output([sys.executable, "-c", BURST])) > 50_000_000
