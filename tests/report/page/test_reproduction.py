"""A time line in a written report and in a ticket."""

import json
import zipfile

import pytest

from glitchwatch.issues import find_issue
from glitchwatch.report.filing import writeup
from glitchwatch.report.filing.bundle import Bundle
from glitchwatch.report.filing.document import adf, markdown
from glitchwatch.report.page import write_report
from tests.report.filing.test_writeup import RUDE, adf_prose, prose
from tests.report.page.stores import details_in, summary_in


def no_files(_):
    return []


def add_timeline(folder, text, many=1, **changes):
    fields = {
        **{"format": 1, "from_s": -2, "to_s": 2, "frames": [(-2, 16), (-1, 250), (-0.75, 16)]},
        "log": [{"at_s": -1, "source": text, "text": f"{text} in /home/ann/game"}] * many,
        "markers": [{"at_s": -1.5, "name": text, "value": {text: text}}] * many,
        "inputs": [{"at_s": -1.2, "until_s": 0, "device": text, "name": text}] * many,
        "context": [
            {"at_s": -1.5, "name": text, "value": text},
            {"at_s": 1, "name": "password", "value": "hunter2"},
        ],
    }
    (folder / "timeline.json").write_text(json.dumps(fields | changes))


@pytest.mark.parametrize(
    ("changes", "said"), [({"format": 2}, "Upgrade"), ({"to_s": -9}, "Restore it, or delete it")]
)
def test_one_that_cannot_be_read_costs_only_itself(night, tmp_path, changes, said):
    add_timeline(night.incident(), "words", **changes)
    index = write_report(night.store, tmp_path / "report")
    (incident,) = details_in(index, summary_in(index)["issues"][0])["incidents"]
    assert said in incident["reproduction"]["timeline"]["problem"]
    assert Bundle(tmp_path / "bug.zip").write(find_issue(night.store, "aaaa0001"))


def test_a_ticket_has_it_as_code_and_within_its_limits(night, tmp_path):
    add_timeline(night.incident(), RUDE, many=300)
    issue = find_issue(night.store, "aaaa0001")
    document = writeup.fitted(lambda limits: writeup.description(issue, no_files, limits), bool)
    assert "EVIL" not in prose(markdown(document)) + adf_prose(adf(document))
    smallest = writeup.fitted(
        lambda limits: writeup.description(issue, no_files, limits), lambda _: 0
    )
    assert len(markdown(smallest)) < 4000
    Bundle(tmp_path / "bug.zip").write(issue)
    with zipfile.ZipFile(tmp_path / "bug.zip") as archive:
        text = archive.read("issue.md").decode()
    assert "-1.00 s  EVIL" in text and "longest 250.0 ms" in text
    assert "hunter2" not in text and "/home/ann" not in text
