import http.client
import io
import json
import zipfile
from contextlib import closing
from urllib.parse import urlsplit

import psutil
import pytest

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.issues import find_issue
from glitchwatch.report.page.contents import Scope
from glitchwatch.report.page.server import serving
from tests.report.page.stores import Night, clip

DISMISS = "decide", {"issues": ["aaaa0001"], "status": "dismissed"}
TOO_LARGE = 2**20 + 1


class Visitor:
    def __init__(self, night, address):
        self.night, self.address = night, urlsplit(address)

    def ask(self, target, body=None, headers=(), method=None):
        """A target that starts with a slash goes without the token. None leaves a header out."""
        own = {"Origin": f"http://{self.address.netloc}", "Content-Type": "application/json"}
        sent = {k: v for k, v in ((own if body else {}) | dict(headers)).items() if v is not None}
        path = target if target.startswith("/") else self.address.path + target
        data = json.dumps(body) if isinstance(body, dict) else body
        with closing(http.client.HTTPConnection(self.address.netloc, timeout=60)) as connection:
            connection.request(method or ("POST" if body else "GET"), path, data, sent)
            answer = connection.getresponse()
            answer.body = answer.read()
        return answer

    def json(self, *request):
        return json.loads(self.ask(*request).body)

    def clip(self):
        return self.json("summary")["issues"][1]["clip"]

    def status(self):
        return find_issue(self.night.store, "aaaa0001").status


@pytest.fixture(scope="module")
def visitor(tmp_path_factory):
    night = Night(tmp_path_factory.mktemp("out")).usual()
    with serving(night.store, Scope()) as address:
        yield Visitor(night, address)


def test_it_listens_on_loopback_only(visitor):
    ours = [c for c in psutil.Process().net_connections() if c.status == psutil.CONN_LISTEN]
    assert [c.laddr.ip for c in ours if c.laddr.port == visitor.address.port] == ["127.0.0.1"]


def test_a_port_in_use_is_explained(visitor):
    with (
        pytest.raises(GlitchwatchError, match="another --port"),
        serving(visitor.night.store, Scope(), port=visitor.address.port),
    ):
        pass


@pytest.mark.parametrize("target", ["", "summary", "/", "nothing"])
def test_no_answer_can_be_framed_sniffed_or_read_by_another_site(visitor, target):
    headers = visitor.ask(target).headers
    policy = headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy
    assert headers["X-Content-Type-Options"] == "nosniff"
    assert headers["Cross-Origin-Resource-Policy"] == headers["Referrer-Policy"] == "same-origin"
    assert headers["Access-Control-Allow-Origin"] is None


@pytest.mark.parametrize("target", ["/", "/summary", "/wrong/", "/wrong/summary", "//", "/%00/"])
def test_nothing_is_told_without_the_token(visitor, target):
    answer = visitor.ask(target)
    assert answer.status == 403
    assert visitor.address.path.strip("/").encode() not in answer.body


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "rebound.invalid"}, 403),
        ({"Host": "127.0.0.1.rebound.invalid"}, 403),
        ({"Host": "localhost:1@rebound.invalid"}, 403),
        ({"Origin": "http://other.invalid"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "iframe"}, 403),
        ({"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "script"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 200),
        ({"Host": "localhost:8000"}, 200),
    ],
)
def test_who_may_read(visitor, headers, status):
    assert visitor.ask("", headers=headers).status == status


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": None}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Host": "rebound.invalid", "Origin": "http://rebound.invalid"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 403),
        ({"Content-Type": "text/plain"}, 415),
    ],
)
def test_another_site_changes_nothing_even_with_the_token(visitor, headers, status):
    assert visitor.ask(*DISMISS, headers).status == status
    assert visitor.status() == "new"


def test_a_change_needs_the_token_and_a_post(visitor):
    target, body = DISMISS
    assert visitor.ask(f"/wrong/{target}", body).status == 403
    assert visitor.ask(f"{target}?status=dismissed", body, method="GET").status == 404
    assert visitor.ask(target, body, method="PUT").status == 405
    assert visitor.status() == "new"
    assert (changes := visitor.json(target, body)["changes"])
    assert not visitor.json(target, body)["changes"]
    assert visitor.status() == "dismissed"
    assert [visitor.ask("undo", {"changes": changes}).status for _ in range(2)] == [200, 409]
    assert visitor.status() == "new"


@pytest.mark.parametrize(
    ("target", "body", "status"),
    [
        (DISMISS[0], "{", 400),
        (DISMISS[0], "[" * 4000, 400),
        (DISMISS[0], DISMISS[1] | {"status": ["dismissed"]}, 400),
        (DISMISS[0], DISMISS[1] | {"status": "regressed"}, 409),
        (DISMISS[0], DISMISS[1] | {"issues": ["aaaa0001", ".."]}, 409),
        (DISMISS[0], DISMISS[1] | {"severity": "awful"}, 409),
        (DISMISS[0], DISMISS[1] | {"title": " "}, 409),
        ("undo", {"changes": []}, 400),
        ("undo", {"changes": [["aaaa0001", -1]]}, 409),
        ("merge", {"issues": ["aaaa0001", "aaaa0001"]}, 409),
        ("split", {"issue": "aaaa0001", "incidents": ["../x"]}, 409),
        ("split", {"issue": "aaaa0001", "incidents": []}, 409),
        ("file", {"issue": "aaaa0001", "to": "github"}, 409),
        ("builds/0/9", None, 409),
    ],
    ids=range(14),
)
def test_a_bad_request_is_explained(visitor, target, body, status):
    answer = visitor.ask(target, body)
    assert answer.status == status
    assert json.loads(answer.body)["error"].endswith(".")
    assert visitor.status() == "new"


@pytest.mark.parametrize("length", [str(TOO_LARGE), "-1", "9" * 5000], ids=range(3))
def test_a_large_body_is_not_waited_for(visitor, length):
    assert visitor.ask(DISMISS[0], None, {"Content-Length": length}, "POST").status == 413


@pytest.mark.parametrize(
    "name", ["incident.json", "../../index.sqlite", "..%2f..%2findex.sqlite", "..\\x", "", "."]
)
def test_only_clips_and_pictures_are_served(visitor, name):
    assert visitor.ask(visitor.clip().replace("clip.mp4", name)).status == 404
    assert visitor.ask(f"zips/{name}").status == 404


@pytest.mark.parametrize(
    ("wanted", "status", "part"),
    [
        (None, 200, slice(None)),
        ("bytes=0-", 206, slice(None)),
        ("bytes=10-19", 206, slice(10, 20)),
        ("bytes=100-99999999", 206, slice(100, None)),
        ("bytes=-7", 206, slice(-7, None)),
        ("bytes=99999999-", 416, slice(0)),
        ("bytes=-0", 416, slice(0)),
        ("bytes=9-2", 200, slice(None)),
        ("bytes=0-1,5-6", 200, slice(None)),
    ],
)
def test_ranges(visitor, wanted, status, part):
    answer, size = visitor.ask(visitor.clip(), headers={"Range": wanted}), len(clip())
    assert (answer.status, answer.body) == (status, clip()[part])
    sent = range(size)[part]
    told = f"bytes {sent[0]}-{sent[-1]}/{size}" if sent else f"bytes */{size}"
    assert answer.headers["Content-Range"] == (None if status == 200 else told)


def test_a_body_of_unstated_length_is_limited_too(visitor):
    body = json.dumps({"padding": "x" * TOO_LARGE, **DISMISS[1]}).encode()
    assert visitor.ask(DISMISS[0], iter([body])).status in (400, 413)
    assert visitor.status() == "new"


def test_an_unchanged_store_is_not_sent_again(visitor):
    visitor.ask("")
    assert visitor.ask(f"summary?after={visitor.json('summary')['stamp']}").status == 204


def test_a_zip_has_the_whole_issue_whatever_the_scope(night):
    night.usual().incident(run="night-2")
    with serving(night.store, Scope(runs=["night-2"])) as address:
        visitor = Visitor(night, address)
        assert [len(issue["seen"]) for issue in visitor.json("summary")["issues"]] == [1]
        download = visitor.json("file", {"issue": "aaaa0001", "to": "zip"})["download"]
        with zipfile.ZipFile(io.BytesIO(visitor.ask(download).body)) as archive:
            assert json.loads(archive.read("incident.json"))["run"] == "night-1"
