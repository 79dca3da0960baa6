"""The HTML report with 5,000 incidents, in 5 issues and in 2,000: python -m benchmarks report

All figures are CPU time, the browser's being that of the page's main thread. Needs Chromium.
"""

import json
import os
import shutil
import time
from datetime import UTC, datetime, timedelta

import av
import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

from glitchwatch.core.kinds import SINGLE_FRAME_KINDS
from glitchwatch.core.severity import SEVERITIES
from glitchwatch.demo.game import FOOTAGE
from glitchwatch.doctor.benchmark.figures import MB, Figure
from glitchwatch.issues import CONFIRMED, list_issues
from glitchwatch.issues.stored import IssueRecord
from glitchwatch.report.page import write_report
from glitchwatch.report.page.changes import Decide, decide
from glitchwatch.report.page.contents import Scope
from glitchwatch.report.page.store_cache import StoreCache
from glitchwatch.store.folders import Store
from glitchwatch.store.record import IncidentRecord

EVENING = datetime(2026, 3, 14, 18, tzinfo=UTC)
NIGHT_S = 8 * 3600
READY_MS, KEY_MS = 1000, 200
PATIENCE_MS = 300_000


def evidence(folder):
    """1080p pictures of a real game, and a short clip."""
    with av.open(str(FOOTAGE)) as footage:
        picture = next(footage.decode(video=0)).to_image()
    large = picture.resize((1920, 1080), Image.Resampling.NEAREST)
    for name in ("marked.jpg", "before.jpg", "frame.png"):
        large.save(folder / name, quality=90)
    with av.open(str(folder / "clip.mp4"), "w") as clip:
        stream = clip.add_stream("libx264", rate=10, width=320, height=180, pix_fmt="yuv420p")
        for _ in range(10):
            pixels = np.asarray(picture.resize((320, 180)))
            clip.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        clip.mux(stream.encode())
    return list(folder.iterdir())


def record(number, issue, time_s):
    fields = {
        **{"id": f"incident-{number:05}", "issue": f"{issue:08x}", "run": "night"},
        **{"kind": SINGLE_FRAME_KINDS[issue % 14], "severity": SEVERITIES[issue % 4], "score": 0.9},
        **{"start_s": time_s, "end_s": time_s + 0.5, "ongoing": False, "box": (0.1, 0.1, 0.4, 0.5)},
        **{"wall_time": EVENING + timedelta(seconds=time_s), "width": 1920, "height": 1080},
        **dict.fromkeys(("first_frame", "worst_frame", "last_frame"), round(60 * time_s)),
        **{"clip_offset_s": 0.5, "clip_worst_offset_s": 0.5, "clip_duration_s": 1.0},
        **{"game": "Quest", "build": "1.4.2", "system": {"os": "Windows 11"}, "provider": "cpu"},
        "specialists": dict.fromkeys(SINGLE_FRAME_KINDS, 0.25),
        "context": {"level": f"Level {issue}", "camera": [number / 7, 2.5, -number / 3]},
        "markers": [{"name": "checkpoint", "time_s": time_s - n, "data": {}} for n in (9, 5, 2)],
        "source": {"type": "engine", "name": "", "stream": 1},
        "model": {"name": "default", "version": "2", "sha256": "0" * 64},
    }
    return IncidentRecord.model_validate(fields)


def filled(out, files, incidents, issues):
    (out / "issues").mkdir()
    for issue in range(issues):
        stored = IssueRecord(id=f"{issue:08x}", game="Quest")
        (out / "issues" / f"{stored.id}.json").write_text(stored.to_json())
    for number in range(incidents):
        one = record(number, number % issues, NIGHT_S * number / incidents)
        (folder := out / "incidents" / one.id).mkdir(parents=True)
        (folder / "incident.json").write_text(one.to_json())
        for file in files:
            try:
                os.link(file, folder / file.name)
            except OSError:  # NTFS allows a file 1,024 names
                shutil.copy(file, folder)
    store = Store(out)
    store.listing()  # a run keeps the index as it goes
    return store


def timed(job):
    began_s = time.process_time()
    outcome = job()
    return time.process_time() - began_s, outcome


def in_browser(browser, page_file):
    """Milliseconds until the first issue is open, to open the next, and to filter."""
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    page.set_default_timeout(PATIENCE_MS)
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def busy_ms(selector):
        shown = f"""new Promise(function look(done) {{
            const frame = () => requestAnimationFrame(() => setTimeout(done));
            document.querySelector({json.dumps(selector)}) ? frame() : setTimeout(look, 100, done);
        }})"""
        page.evaluate(shown)
        metrics = session.send("Performance.getMetrics")["metrics"]
        return 1000 * next(one["value"] for one in metrics if one["name"] == "TaskDuration")

    page.goto(page_file.as_uri())
    ready_ms = busy_ms("#stepper")
    page.keyboard.press("j")
    next_ms = busy_ms("body:has(li:nth-child(2) [aria-current=true]) #stepper")
    page.keyboard.press("/")
    page.keyboard.insert_text("level 3")
    filter_ms = busy_ms("#stepper")
    page.close()
    return ready_ms, next_ms - ready_ms, filter_ms - next_ms


def case(bench, browser, files, incidents, issues):
    store, name = filled(bench.folder(), files, incidents, issues), f"{issues:,} issues"
    listing_s, _ = timed(lambda: list_issues(store))
    writing_s, page = timed(lambda: write_report(store, bench.folder() / "report"))
    yield Figure(f"{name}: write", writing_s, "s", "listing the issues", listing_s)
    yield Figure(f"{name}: index.html", page.stat().st_size / MB, "MB")
    ready_ms, next_ms, filter_ms = in_browser(browser, page)
    yield Figure(f"{name}: first interaction", ready_ms, "ms", at_most=READY_MS)
    yield Figure(f"{name}: next issue", next_ms, "ms", at_most=KEY_MS)
    yield Figure(f"{name}: search", filter_ms, "ms", at_most=KEY_MS)
    starting_s, cache = timed(lambda: StoreCache(store, Scope()))
    yield Figure(f"{name}: start to serve", starting_s, "s")
    deciding_s, _ = timed(lambda: decide(cache, Decide(issues=[f"{0:08x}"], status=CONFIRMED)))
    yield Figure(f"{name}: save a decision", 1000 * deciding_s, "ms")


def figures(bench):
    files = evidence(bench.folder())
    incidents, most_issues = (100, 40) if bench.short else (5000, 2000)
    with sync_playwright() as playwright:
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=offline)
        for issues in (5, most_issues):
            yield from case(bench, browser, files, incidents, issues)
