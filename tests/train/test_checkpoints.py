import errno
import resource
import signal

import pytest
import torch

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.train import checkpoints


def test_a_disk_that_fills_is_an_os_error_and_keeps_the_last_checkpoint(tmp_path):
    checkpoints.save(path := tmp_path / "run.pt", {"step": 1})
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, limits[1]))
    try:
        with pytest.raises(OSError, match=f"Errno {errno.EFBIG}"):
            checkpoints.save(path, torch.zeros(2**20))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert (checkpoints.load(path), list(tmp_path.iterdir())) == ({"step": 1}, [path])


@pytest.mark.parametrize("mmap", [False, True])
@pytest.mark.parametrize("length", [0, 900])
def test_a_cut_checkpoint_is_named(tmp_path, length, mmap):
    checkpoints.save(path := tmp_path / "run.pt", torch.zeros(1000))
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(GlitchwatchError, match=r"run\.pt is damaged\. Delete it"):
        checkpoints.load(path, mmap=mmap)
