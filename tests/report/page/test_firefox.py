"""The main flow in Firefox."""

from glitchwatch.issues import list_issues
from glitchwatch.report.page.contents import Scope
from glitchwatch.report.page.server import serving
from tests.report.page.firefox import ENTER, firefox
from tests.report.page.waiting import eventually


def test_a_morning_of_triage(night, tmp_path):
    with serving(night.usual().store, Scope()) as address, firefox(tmp_path / "profile") as page:

        def of(selector, member):
            return page.evaluate(f"document.querySelector('{selector}')?.{member}")

        page.send("WebDriver:Navigate", url=address)
        of("[name=status]", "focus()")  # a filter must not take the key
        for keys, said in (
            ("c", "Confirmed: Crash"),
            (f"jxjxm{ENTER}", "Merged 2 issues"),
            (f"eDoor{ENTER}", "Edited: Door"),
            ("d", "Dismissed: Door"),
            ("u", "Undone"),
        ):
            page.press(keys)
            eventually(lambda said=said: said in of("#done", "textContent"))
        assert of("[name=status]", "value") == "open"
        eventually(lambda: of("video", "videoWidth") == 64)
    found = [(i.title[:5], i.status, len(i.incidents)) for i in list_issues(night.store).issues]
    assert found == [("Crash", "confirmed", 1), ("Door", "new", 6)]
