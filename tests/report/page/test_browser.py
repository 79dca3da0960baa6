"""The page in Chromium, used as a person would use it."""

import io
import json
import re
import shutil
import threading
import time
import zipfile
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from glitchwatch.issues import Ticket, find_issue, list_issues, record_ticket, set_status
from glitchwatch.issues.decisions import decide
from glitchwatch.issues.remarks import Remarks
from glitchwatch.report.filing import destinations
from glitchwatch.report.page import markup, write_report
from glitchwatch.report.page.contents import Scope
from glitchwatch.report.page.server import serving
from tests.report.page.stores import EVENING, HOSTILE, SOURCE
from tests.report.page.test_reproduction import add_timeline
from tests.report.page.waiting import PATIENCE_S, eventually

expect.set_options(timeout=PATIENCE_S * 1000)


@pytest.fixture(scope="module")
def tab():
    """One for all the tests, since each new one costs a second."""
    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    flags = [offline, "--no-proxy-server", "--disable-gpu"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        tab = browser.new_page(timezone_id="UTC", locale="en-GB")
        tab.set_default_timeout(PATIENCE_S * 1000)
        yield tab


@pytest.fixture
def page(tab):
    faults = []

    def note(fault):
        if not hasattr(fault, "text") or "Content Security Policy" in fault.text:
            faults.append(str(fault))

    tab.set_viewport_size({"width": 1100, "height": 700})
    tab.on("pageerror", note)
    tab.on("console", note)
    yield tab
    tab.remove_listener("pageerror", note)
    tab.remove_listener("console", note)
    assert faults == []


@contextmanager
def http_server(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def other_server(answer):
    """`answer` takes a request's method and path, and gives a status, a type and a text."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, type_, text = answer(self.command, self.path)
            self.send_response(status)
            self.send_header("Content-Type", type_)
            self.end_headers()
            self.wfile.write(text.encode())

        do_POST = do_GET

    return http_server(Handler)


def shows(locator, colour):
    """Whether the top right of it is red or blue on the screen."""
    picture = Image.open(io.BytesIO(locator.screenshot())).convert("RGB")
    red, _, blue = picture.getpixel((picture.width * 3 // 4, picture.height // 10))
    return (red - blue if colour == "red" else blue - red) > 100


def press(page, keys):
    for key in keys:
        page.keyboard.press(key)


def titles(page):
    return page.locator(".issue strong")


def test_a_zip_opens_elsewhere_with_no_store_and_no_network(page, night, tmp_path):
    with zipfile.ZipFile(write_report(night.usual().store, tmp_path / "report.zip")) as archive:
        archive.extractall(moved := tmp_path / "José's #2")
    shutil.rmtree(night.out)
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto((moved / "index.html").as_uri())
    expect(page.locator("#verdict")).to_contain_text(re.compile("3 open issues.*100% of 8 h", re.S))
    expect(titles(page)).to_contain_text(["Crash", "Missing texture", "Shapes"])
    expect(page.locator(".crash")).to_contain_text(re.compile("0xC0000005.*out of cheese", re.S))
    expect(page.get_by_role("button", name="Dismiss")).to_have_count(0)

    page.keyboard.press("j")
    video, wipe = page.locator("video"), page.locator(".wipe")
    eventually(lambda: shows(video, "red"))
    assert shows(wipe, "red")
    page.get_by_role("button", name="Last clean frame").click()
    assert shows(wipe, "blue")
    page.keyboard.press("p")
    eventually(lambda: video.evaluate("v => v.played.length && v.played.start(0) < 1"))
    expect(page.locator("img.thumb").first).to_have_js_property("naturalWidth", 240)
    own = "data:", f"file://{moved}/"
    assert [url for url in asked if not unquote(url).startswith(own)] == []


def test_a_clip_shows_from_a_server_that_allows_no_seek(page, night, tmp_path):
    write_report(night.usual().store, tmp_path / "hosted")
    with http_server(partial(SimpleHTTPRequestHandler, directory=tmp_path / "hosted")) as url:
        page.goto(f"{url}/#issue=aaaa0001")
        expect(page.locator("video")).to_be_visible()


def test_filters_timeline_and_address(page, night, tmp_path):
    night.usual().incident("dddd0001", kind="tearing")
    night.incident(wall_time=EVENING.replace(hour=23))
    set_status(night.store, find_issue(night.store, "dddd"), "dismissed")
    write_report(night.store, tmp_path / "written")
    page.goto((tmp_path / "written").rename(tmp_path / "moved").joinpath("index.html").as_uri())
    expect(page.locator("#matches")).to_have_text("3 of 4 shown")
    page.locator(".lane[data-issue=aaaa0001] .mark").last.click()
    expect(page.locator("#stepper")).to_contain_text("Incident 6 of 6")
    expect(page.locator(".absent")).to_contain_text("left out")
    page.get_by_role("button", name="Next of 3 clips").click()
    expect(page.locator("video")).to_be_visible()

    page.select_option("[name=build]", "1.1")
    expect(titles(page)).to_contain_text(["Shapes"])
    expect(page.locator(".note p")).to_have_text("Only after\nthe lift")
    page.reload()
    expect(page.locator(".lane[data-issue]")).to_have_count(1)
    press(page, "/docks")
    page.get_by_role("button", name="Show all issues").click()
    expect(titles(page)).to_have_count(4)
    press(page, [*"/docks", "Enter"])
    expect(page.locator(".issue")).to_be_focused()
    expect(page.locator("#issue-title")).to_contain_text("in Docks")


def test_a_long_list_on_a_phone_and_in_the_dark(page, night, tmp_path):
    for number in range(53):
        night.incident(f"a{number:07}", has_files=not number, context={"level": "W" * 200})
    night.run(stream={"examined_s": 60})
    page.set_viewport_size({"width": 340, "height": 600})
    page.goto((written := write_report(night.store, tmp_path / "report")).as_uri())
    expect(page.locator("#doubts")).to_contain_text("Only 1 min of 8 h was examined")
    expect(titles(page)).to_have_count(50)
    expect(titles(page).first).to_be_in_viewport()
    titles(page).first.click()
    expect(page.locator("#list li:first-child video")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    page.get_by_role("button", name="Show more (3 left)").click()
    expect(page.locator(".issue").nth(50)).to_be_focused()

    shutil.rmtree(next(written.parent.glob("*/")))
    page.keyboard.press("Enter")
    expect(page.locator(".absent")).to_contain_text("files are missing")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(16, 19, 24)")
    page.get_by_role("button", name="Light theme").click()
    expect(page.locator("body")).to_have_css("background-color", "rgb(243, 244, 247)")


@pytest.mark.parametrize("is_served", [False, True])
def test_everyones_text_stays_text(page, night, tmp_path, is_served):
    named = dict.fromkeys(("game", "build", "run", "provider"), HOSTILE)
    night.crash(
        log=f"\x1b[31m{HOSTILE}\u2028\u202e\ud83d",
        context={HOSTILE: HOSTILE, "level": HOSTILE, "__proto__": {"a": HOSTILE}},
        markers=[{"name": HOSTILE, "time_s": 1, "data": {}}],
        notes=[{"text": HOSTILE, "time": EVENING}],
        source={**SOURCE, "name": HOSTILE},
        **named,
    )
    issue = set_status(night.store, find_issue(night.store, "cccc"), "confirmed", note=HOSTILE)
    decide(night.store, [issue], None, Remarks(title=HOSTILE))
    ticket = Ticket(tracker="jira", project="QA", key=HOSTILE, url="javascript:window.hacked=1")
    record_ticket(night.store, issue, ticket)
    with serving(night.store, Scope()) as address:
        page.goto(address if is_served else write_report(night.store, tmp_path / "r").as_uri())
        for part in ("h1", "#doubts", ".log", ".note", ".facts", "#issue-title", "#issue-head p"):
            expect(page.locator(part).first).to_contain_text(HOSTILE)
        page.locator("summary").press("Enter")
        expect(page.locator("#issue-foot")).to_contain_text(f"Confirmed: {HOSTILE}")
    expect(page.locator(".log")).to_contain_text("\\u202e")
    assert page.title().startswith(HOSTILE)
    counts = "[document.scripts.length, document.images.length, document.links.length]"
    assert page.evaluate(counts) == [2, 0, 1]  # the link skips to the issues


def test_a_server_that_forbids_scripts_still_shows_the_verdict(page, night, tmp_path):
    night.usual().incident("dddd0001", context={"level": "<b>bold</b>"})
    written = write_report(night.store, tmp_path / "report")
    written.write_text(written.read_text("utf-8").partition("<script")[0], "utf-8")
    page.goto(written.as_uri())
    expect(page.get_by_role("heading", name="4 open issues")).to_be_visible()
    expect(page.locator("#plain")).to_contain_text("<b>bold</b>")
    expect(page.get_by_role("link", name="clip")).to_have_count(3)


def test_triage_by_keyboard_and_mouse_while_a_run_goes_on(page, night, monkeypatch):
    eager = markup._script().replace("POLL_MS = 3000", "POLL_MS = 300")
    monkeypatch.setattr(markup, "_script", lambda: eager)
    monkeypatch.setattr(markup, "policy", markup.policy.__wrapped__)

    def statuses():
        return [find_issue(night.store, id_).status for id_ in ("cccc", "aaaa", "bbbb")]

    with serving(night.usual().store, Scope()) as address:
        page.goto(address)
        press(page, "cj")
        page.keyboard.down("d")
        press(page, "d")  # which repeats the key that is held
        expect(page.locator("#done")).to_contain_text("Dismissed: Missing texture")
        expect(page.locator("#headline")).to_have_text("2 open issues")
        expect(page.locator(".issue", has_text="Shapes")).to_be_focused()
        assert statuses() == ["confirmed", "dismissed", "new"]

        page.get_by_role("button", name="Resolve").dblclick()
        press(page, "uu")
        expect(page.locator("#done")).to_contain_text("Undone. Dismissed: Missing texture")
        assert statuses() == ["confirmed", "new", "new"]

        video = page.locator("video")
        eventually(lambda: shows(video, "red"))
        video.evaluate("video => video.dataset.watched = 'yes'")
        night.incident("dddd0001", kind="tearing", run="night-2")
        night.incident(run="night-2")
        expect(page.locator("#stepper")).to_contain_text("of 6")
        expect(titles(page)).to_have_count(4)
        expect(video).to_have_attribute("data-watched", "yes")

        (night.out / "issues" / "aaaa0001.json").write_text("{")
        press(page, "d")
        expect(page.locator("#error")).to_contain_text(re.compile("Not dismissed.*not a valid"))
        expect(titles(page)).to_have_count(4)
        expect(page.locator(".issue[data-name=aaaa0001]")).to_be_focused()
    press(page, "r")
    expect(page.locator("#error")).to_contain_text("does not answer")


def test_many_at_once_then_merge_edit_and_split(page, night):
    night.usual().incident("dddd0001", game="Racer", severity="low")

    def sizes():
        return {issue.id[:4]: len(issue.incidents) for issue in list_issues(night.store).issues}

    def stored(id_):
        return find_issue(night.store, id_)

    done, dialog = page.locator("#done"), page.locator("#editing")
    with serving(night.store, Scope()) as address:
        page.goto(address)
        expect(page.locator(".issue").last).to_contain_text("Racer")
        page.locator("#list .tick-box input").nth(1).click()
        page.locator("#list .tick-box input").nth(3).click(modifiers=["Shift"])
        press(page, "m")
        dialog.get_by_role("button", name="Merge").click()
        expect(dialog).to_contain_text("different games")
        press(page, ["Escape", "d"])
        expect(done).to_contain_text("Dismissed: 3 issues")
        press(page, "u")
        expect(titles(page)).to_have_count(4)

        press(page, ["x", "j", "x", "m", "Enter"])
        expect(done).to_contain_text("Merged 2 issues")
        assert sizes() == {"cccc": 1, "aaaa": 6, "dddd": 1}
        press(page, [*"eDark door", "Tab", "l", "Tab", *"see QA-7", "Control+Enter"])
        expect(page.locator("#issue-title")).to_have_text("Dark door")
        expect(page.locator(".note").first).to_contain_text("see QA-7")
        assert stored("aaaa").severity == "low"
        press(page, ["l", "t", "Enter"])
        expect(done).to_contain_text("Split 1 incident off")
        assert sorted(sizes().values()) == [1, 1, 1, 5]
        press(page, "uuu")
        expect(done).to_contain_text("Undone. Merged")
    assert sizes() == {"cccc": 1, "aaaa": 5, "bbbb": 1, "dddd": 1}
    assert (stored("aaaa").severity, stored("aaaa").notes) == ("high", ())


def test_undo_takes_back_one_change_and_only_ones_own(page, night):
    set_status(night.usual().store, find_issue(night.store, "cccc"), "confirmed")
    with serving(night.store, Scope()) as address:
        page.goto(address)
        press(page, "u")
        expect(page.locator("#done")).to_contain_text("Nothing that was done on this page")
        page.locator("[name=order]").focus()  # a filter must not take the key
        press(page, "jcd")
        expect(page.locator("#done")).to_contain_text("Dismissed")
        expect(page.locator("[name=order]")).to_have_value("")
        page.locator("#done").get_by_role("button", name="Undo").dblclick()
        expect(page.locator("#done")).to_contain_text("Undone")
        set_status(night.store, find_issue(night.store, "aaaa"), "resolved")
        press(page, "u")
        expect(page.locator("#error")).to_contain_text("changed again since")
        page.go_back()
        expect(page.locator("#issue-title")).not_to_contain_text("Missing texture")
        page.goto(address[:-3] + "/")
        expect(page.get_by_role("heading")).to_have_text("The report cannot be shown")
    assert [find_issue(night.store, i).status for i in ("cccc", "aaaa")] == [
        "confirmed",
        "resolved",
    ]


def test_what_was_silenced_is_found_and_brought_back(page, night):
    night.incident(source={**SOURCE, "name": "rig-7"})
    set_status(night.store, find_issue(night.store, "aaaa"), "dismissed", note="The portal glows")
    time.sleep(0.002)  # times are stored to the millisecond
    for _ in range(2):
        night.incident(wall_time=datetime.now(UTC), build="1.1")
    with serving(night.store, Scope()) as address:
        page.goto(address)
        for words in ("portal", "rig-7"):
            page.get_by_role("searchbox").fill(words)
            expect(titles(page)).to_have_count(1)
        page.get_by_role("button", name="2 silenced", exact=True).click()
        page.get_by_role("button", name="Earlier").click()
        with page.expect_download() as download:
            press(page, ["f", "Enter"])
        filed = json.loads(zipfile.ZipFile(download.value.path()).read("incident.json"))
        assert filed["id"] == "incident-0001"
        page.get_by_text("History").click()
        expect(page.locator("#issue-foot")).to_contain_text("Saved as a zip, with incident-0001")
        page.get_by_role("button", name="Bring back this one").click()
        expect(page.locator("#headline")).to_have_text("1 open issue")
        page.get_by_role("button", name="1 silenced", exact=True).click()
        press(page, "b")
        expect(page.locator("#headline")).to_have_text("2 open issues")


@pytest.mark.parametrize("is_served", [False, True])
def test_two_builds_and_each_frame_on_a_laptop(page, night, tmp_path, is_served):
    night.usual().incident(build="1.1")
    night.run("night-2", day=1, stream={"build": "1.1"})
    page.set_viewport_size({"width": 1366, "height": 650})
    standings, video = page.locator("#list .standing"), page.locator("video")
    with serving(night.store, Scope()) as address:
        page.goto(address if is_served else write_report(night.store, tmp_path / "r").as_uri())
        page.select_option("[name=build]", "1.1")
        expect(standings).to_have_text(["Persisting since 1.0", "New in 1.1"])
        expect(page.locator("#list .status").first).to_have_text("Undecided")
        expect(page.get_by_role("button", name="Worst frame")).to_be_in_viewport(ratio=1)
        page.select_option("[name=since]", "1.0")
        expect(standings).to_have_text(["New in 1.1?", "Persisting", "Gone in 1.1?"])
        expect(page.locator("#builds")).to_contain_text("too briefly")
        page.get_by_role("button", name="1 new", exact=True).click()
        expect(titles(page)).to_contain_text(["Shapes"])
        press(page, "...,")  # the clip has ten frames a second
        eventually(lambda: video.evaluate("v => v.currentTime") == pytest.approx(2.202, abs=1e-3))


def test_a_regression_is_wiped_then_accepted(page, night):
    night.regression()
    night.incident(severity="low")
    with serving(night.store, Scope()) as address:
        page.goto(address)
        headings = page.locator(".comparison strong")
        expect(headings).to_have_text(["Baseline", "New", "Wipe", "Heat map"])
        expect(page.locator(".comparison figcaption").first).to_contain_text("Kept at 160x90")
        wipe, slider = page.locator(".wipe"), page.get_by_role("slider")
        expect(wipe.locator(".tag")).to_have_text(["Baseline", "New"])
        slider.press("End")
        assert shows(wipe, "blue")
        slider.click(position={"x": 0.3 * wipe.bounding_box()["width"], "y": 20})
        assert 25 < int(slider.input_value()) < 35 and shows(wipe, "red")

        expect(page.get_by_role("button", name="Dismiss")).to_have_count(0)
        page.get_by_role("button", name="Accept").click()
        expect(page.locator("#done")).to_contain_text("Accepted: Differs from the baseline")
        expect(page.get_by_role("button", name="Dismiss")).to_be_visible()
        assert find_issue(night.store, "eeee").status == "dismissed"
        page.select_option("[name=status]", label="Dismissed or accepted")
        expect(page.locator("#issue-head .status")).to_have_text("Accepted")
        page.locator("#done").get_by_role("button", name="Undo").click()
        expect(page.locator("#done")).to_contain_text("Undone. Accepted")


def test_a_regression_shows_the_pictures_that_it_still_has(page, night, tmp_path):
    (night.regression(pruned=["frame.png"]) / "frame.png").unlink()
    (night.regression("eeee0002", severity="low") / "baseline.jpg").write_text("no picture")
    page.set_viewport_size({"width": 340, "height": 600})
    page.goto(write_report(night.store, tmp_path / "report").as_uri() + "#issue=eeee0001")
    headings, absent = page.locator(".comparison strong"), page.locator(".comparison .absent")
    expect(headings).to_have_text(["Baseline", "Heat map", "Wipe"])
    expect(absent).to_contain_text("new picture was removed to keep within the disk quota")
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    page.keyboard.press("j")
    expect(absent).to_contain_text("The baseline's picture cannot be shown")
    expect(headings).to_have_text(["New", "Heat map"])


def test_filing(page, night, monkeypatch):
    answers = [(401, {"message": "Bad credentials"})]

    def github(method, path):
        nothing = (200, {"items": []} if "search" in path else [])
        status, fields = answers.pop(0) if method == "POST" else nothing
        return status, "application/json", json.dumps(fields)

    with other_server(github) as api:
        answers.append((201, {"number": 7, "html_url": f"{api}/acme/quest/issues/7"}))
        monkeypatch.setenv("GITHUB_API_URL", api)
        monkeypatch.setenv("GH_TOKEN", "a-made-up-token")
        with serving(night.usual().store, Scope(), destinations(github="acme/quest")) as address:
            page.goto(address)
            press(page, "j")
            page.get_by_role("button", name="Later").click()
            press(page, ["f", "Enter"])
            expect(page.locator("#filing-error")).to_contain_text("token is wrong")
            page.locator("#filing-send").click()
            link = page.locator("#issue-head").get_by_role("link", name="#7")
            expect(link).to_have_attribute("href", f"{api}/acme/quest/issues/7")
            assert find_issue(night.store, "aaaa").best.record.id == "incident-0001"
            with page.expect_download() as download:
                press(page, ["f", "ArrowDown", "Enter"])
            assert "issue.md" in zipfile.ZipFile(download.value.path()).namelist()


def test_another_site_can_neither_frame_nor_use_it_even_with_the_token(tab, night):
    attempts = """async (address) => {
        const body = JSON.stringify({issues: ["aaaa0001"], status: "dismissed"});
        const post = {method: "POST", mode: "no-cors", body};
        await fetch(address + "decide", post).catch(() => {});
        return fetch(address + "summary").then(() => "read", () => "refused");
    }"""
    with (
        serving(night.usual().store, Scope()) as address,
        other_server(lambda *_: (200, "text/html", f'<iframe src="{address}">')) as site,
    ):
        tab.goto(site)
        assert tab.evaluate(attempts, address) == "refused"
        assert "Quest" not in tab.frames[1].content()
    assert find_issue(night.store, "aaaa").status == "new"


def test_a_time_line_is_text_and_moves_the_clip(page, night, tmp_path):
    add_timeline(night.incident(), HOSTILE)
    with serving(night.store, Scope()) as address:
        for url in address, write_report(night.store, tmp_path / "report").as_uri():
            page.goto(url)
            shown = page.locator(".reproduction")
            expect(shown.locator(".line")).to_contain_text(f"{HOSTILE} in ~/game")
            shown.locator(".line button").click()
            expect(page.locator("video")).to_have_js_property("currentTime", 1)
            expect(shown.locator(".reading")).to_contain_text(["250.0 ms", HOSTILE, HOSTILE])
            assert "hunter2" not in shown.inner_html() and not page.evaluate("window.hacked")
