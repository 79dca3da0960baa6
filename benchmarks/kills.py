"""SIGKILL at random moments, of two processes that do nothing but write to one folder.

A daemon spends nearly all its time away from the disk, so killing one would seldom show anything.
Each writer notes what it has finished. After each kill, all of that must be in the folder, and
nothing there may be half done.
"""

import json
import multiprocessing
import random
import time
from collections import Counter

import av
from PIL import Image

from benchmarks import kills_writer
from glitchwatch.doctor.benchmark.figures import Figure
from glitchwatch.issues import list_issues
from glitchwatch.report.terminal.console import warn
from glitchwatch.store.folders import Store
from glitchwatch.store.record import IncidentRecord

FILES = {"incident.json", "report.md", "clip.mp4", "frame.png", "marked.jpg", "before.jpg"}
KILLS_PER_FOLDER = 10  # each writer starts in what the earlier kills left
DEEDS_PER_RUN = 9  # a writer is timed for one run, and killed during the next
PATIENCE_S = 180


def figures(bench):
    kills, faults, deeds = bench.kills or (4 if bench.short else 100), [], Counter()
    for start in range(0, kills, KILLS_PER_FOLDER):
        folder = bench.folder()
        faults += kill_and_audit(folder, min(KILLS_PER_FOLDER, kills - start), seed=start)
        deeds += tally(folder)
    for fault in faults:
        warn(fault)
    yield Figure(f"faults after {kills} kills", len(faults), "faults", at_most=0)
    for sort in ("incident", "end", "note", "decision", "run", "removal"):
        yield Figure(f"{sort}s checked", deeds[sort], f"{sort}s", at_least=1)


def kill_and_audit(folder, kills, seed):
    """Gives every fault found. Of each pair, the second writes on after the first is killed."""
    dice, faults = random.Random(seed), []
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([kills_writer.__name__])
    for first in range(0, kills, 2):
        logs = [folder / f"{number}.log" for number in range(first, min(first + 2, kills))]
        jobs = [(folder / "out", log, dice.getrandbits(32)) for log in logs]
        writers = [context.Process(target=kills_writer.write_for_ever, args=job) for job in jobs]
        try:
            for writer in writers:
                writer.start()
            for writer, log in zip(writers, logs, strict=True):
                faults += _kill(writer, log, dice)
        finally:
            for writer in filter(lambda writer: writer.is_alive(), writers):
                writer.kill()
        faults += audit(folder)
        _damage(folder / "out" / "index.sqlite", dice)
        faults += _listing_faults(Store(folder / "out"))
    return list(dict.fromkeys(faults))


def audit(folder):
    store = Store(folder / "out")
    faults = _listing_faults(store)
    for incident in (store.out / "incidents").iterdir():
        try:
            _check_whole(incident)
        except Exception as error:  # noqa: BLE001 - any decoder's
            faults.append(f"{incident.name} is not whole: {error!r}")
    issues, runs = list_issues(store), store.runs()
    faults += issues.problems + runs.problems
    kept = _kept(issues.issues, runs.runs)
    return faults + [f"lost {sort}: {what}" for sort, what in _deeds(folder) - kept]


def tally(folder):
    removals = sum(len(saved.record.pruned) for saved in Store(folder / "out").listing().incidents)
    return Counter(sort for sort, _ in _deeds(folder)) + Counter(removal=removals)


def _kill(writer, log, dice):
    """It waits by the writer's own pace, so that every moment is as likely on any machine."""
    wanted, gaps_s = len(_lines(log)) + DEEDS_PER_RUN, []
    done, since_s = len(_lines(log)), time.monotonic()
    while done < wanted and writer.is_alive() and time.monotonic() - since_s < PATIENCE_S:
        time.sleep(0.005)
        if (now_done := len(_lines(log))) > done:
            gaps_s.append(time.monotonic() - since_s)
            done, since_s = now_done, time.monotonic()
    time.sleep(dice.uniform(0, sum(gaps_s[1:])))  # the first holds its start-up
    was_writing = writer.is_alive() and len(_lines(log)) >= wanted
    writer.kill()
    writer.join()
    return [] if was_writing else [f"the writer of {log.name} had stopped before its kill"]


def _damage(index, dice):
    data = index.read_bytes()
    at = dice.randrange(len(data))
    damaged = dice.choice([None, data[:at], data[:at] + dice.randbytes(999) + data[at + 999 :]])
    index.unlink() if damaged is None else index.write_bytes(damaged)


def _listing_faults(store):
    listing = store.listing()
    listed = {saved.folder: saved.record for saved in listing.incidents}
    on_disk = (store.out / "incidents").glob("*/incident.json")
    if listing.problems or listed == {path.parent: IncidentRecord.read(path) for path in on_disk}:
        return listing.problems
    return ["the listing differs from the folders"]


def _check_whole(incident):
    """It has every file that its record does not give up, and all that it has can be read."""
    record = IncidentRecord.read(incident / "incident.json")
    names = {path.name for path in incident.glob("[!.]*")}
    if not FILES - {*record.pruned} <= names <= FILES:
        raise ValueError(f"it holds {sorted(names)}, and the quota took {record.pruned}")
    if record.kind not in (incident / "report.md").read_text(encoding="utf-8"):
        raise ValueError("its report is cut short")
    for name in names & {"frame.png", "marked.jpg", "before.jpg"}:
        with Image.open(incident / name) as picture:
            picture.load()
    if "clip.mp4" in names:
        with av.open(str(incident / "clip.mp4")) as clip:
            if sum(1 for _ in clip.decode(video=0)) != kills_writer.CLIP_FRAMES:
                raise ValueError("its clip is cut short")


def _kept(issues, runs):
    kept = {("run", run.id) for run in runs}
    for issue in issues:
        kept |= {("decision", change.note) for change in issue.history}
        for record in (saved.record for saved in issue.incidents):
            kept |= {("incident", record.id), *(("note", note.text) for note in record.notes)}
            kept |= set() if record.ongoing else {("end", record.id)}
    return kept


def _deeds(folder):
    return {tuple(json.loads(line)) for log in folder.glob("*.log") for line in _lines(log)}


def _lines(log):
    return log.read_text().split("\n")[:-1] if log.exists() else []
