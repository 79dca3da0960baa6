import shutil

from benchmarks import kills


def test_sigkill_loses_nothing_that_was_finished_and_the_audit_would_notice(tmp_path):
    assert kills.kill_and_audit(tmp_path, kills=4, seed=0) == []
    assert {"incident", "end", "note", "decision", "run", "removal"} == set(+kills.tally(tmp_path))
    out = tmp_path / "out"
    clip = next(out.glob("incidents/*/clip.mp4"))
    clip.write_bytes(clip.read_bytes()[:-99])
    shutil.rmtree(out / "runs")
    shutil.rmtree(out / "issues")
    faults = "\n".join(kills.audit(tmp_path))
    assert all(text in faults for text in ("is not whole", "lost run", "lost decision"))
