"""Servers on loopback that answer as the documents of GitHub, Jira Cloud and chat webhooks say."""

import base64
import json
import re
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email import message_from_bytes
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

GITHUB_TOKEN = "made-up-github-token-0123456789"
JIRA_TOKEN = "made-up-jira-token-0123456789"
JIRA_EMAIL = "tester@example.com"
JIRA_BASIC = base64.b64encode(f"{JIRA_EMAIL}:{JIRA_TOKEN}".encode()).decode()
HOOK_PATH = "/services/T0/made-up-hook-secret-0123456789"
PATIENCE_S = 120


def units(text):
    return len(text.encode("utf-16-le")) // 2


@dataclass
class Call:
    method: str
    path: str
    query: dict
    headers: dict
    data: bytes

    @property
    def json(self):
        return json.loads(self.data)


@dataclass
class Fault:
    """With no status the connection is dropped, or held open until `release` is set."""

    method: str
    pattern: str
    status: int | None = None
    body: object = None
    headers: dict = field(default_factory=dict)
    after_deed: bool = False
    holds: bool = False
    times: int = 1
    reached: threading.Event = field(default_factory=threading.Event)
    release: threading.Event = field(default_factory=threading.Event)


@dataclass
class Ticket:
    number: int
    fields: dict
    comments: list = field(default_factory=list)
    files: dict = field(default_factory=dict)
    created: datetime = field(default_factory=lambda: datetime.now(UTC))
    is_indexed: bool = True
    is_closed: bool = False
    is_deleted: bool = False


class _Handler(BaseHTTPRequestHandler):
    def serve(self):
        url = urlsplit(self.path)
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        call = Call(self.command, url.path, dict(parse_qsl(url.query)), headers, data)
        status, body, *extra = self.server.take(call)
        if status is None:
            return
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        with suppress(OSError):
            self.send_response(status)
            for name, value in {"Content-Length": len(data), **(extra or [{}])[0]}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)

    do_GET = do_POST = do_DELETE = serve

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.calls, self.faults, self.tickets = [], [], []
        self.lags = False  # searches do not know new tickets
        self._lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=[0.005], daemon=True).start()

    def stop(self):
        for fault in self.faults:
            fault.release.set()
        self.shutdown()
        self.server_close()

    def fail(self, *facts, **named):
        self.faults.append(Fault(*facts, **named))
        return self.faults[-1]

    @property
    def writes(self):
        return [call for call in self.calls if call.method != "GET"]

    def add(self, fields):
        self.tickets.append(Ticket(len(self.tickets) + 1, fields, is_indexed=not self.lags))
        return self.tickets[-1]

    def take(self, call):
        with self._lock:
            self.calls.append(call)
            due = [f for f in self.faults if f.times and f.method == call.method]
            fault = next((f for f in due if re.search(f.pattern, call.path)), None)
            if fault is None:
                return self.answer(call)
            fault.times -= 1
            answer = self.answer(call) if fault.after_deed else None
        fault.reached.set()
        if fault.holds:
            fault.release.wait(PATIENCE_S)
            return answer or (None, None)
        return fault.status, fault.body, fault.headers


class GitHub(Server):
    flags = "--github", "acme/quest"
    create, comment = r"/issues$", r"/comments$"

    def __init__(self):
        super().__init__()
        self.assets, self.upload_to = [], self.url
        self.largest_file = 10**9

    def text(self, ticket):
        return ticket.fields["body"]

    def comments(self, ticket):
        return ticket.comments

    def answer(self, call):
        if call.headers.get("authorization") != f"Bearer {GITHUB_TOKEN}":
            return 401, {"message": "Bad credentials"}
        if call.path == "/search/issues":
            words = re.fullmatch(r'repo:acme/quest is:issue in:body "(.+)"', call.query["q"])[1]
            found = [t for t in self.tickets if t.is_indexed and words in self.text(t)]
            return 200, {"total_count": len(found), "items": list(map(self._shown, found))}
        path = re.sub(r"^/repos/acme/quest|^/repositories/7", "", call.path, flags=re.I)
        if path == "/issues":
            return self._create(call.json) if call.method == "POST" else self._list(call.query)
        if match := re.fullmatch(r"/issues/(\d+)(/comments)?", path):
            return self._one(call, int(match[1]), match[2])
        return self._release(call, path)

    def _create(self, fields):
        if not 0 < len(fields["title"]) <= 256 or len(fields["body"]) > 65_536:
            return 422, {"message": "Validation Failed", "errors": [{"code": "invalid"}]}
        return 201, self._shown(self.add(fields))

    def _list(self, query):
        shown = [t for t in self.tickets[::-1] if query.get("state") == "all" or not t.is_closed]
        return 200, _page([self._shown(t) for t in shown if not t.is_deleted], query)

    def _one(self, call, number, comments):
        if number > len(self.tickets):
            return 404, {"message": "Not Found"}
        if (ticket := self.tickets[number - 1]).is_deleted:
            return 410, {"message": "This issue was deleted"}
        if not comments:
            return 200, self._shown(ticket)
        if call.method == "GET":
            return 200, _page([{"body": body} for body in ticket.comments], call.query)
        if len(call.json["body"]) > 65_536:
            return 422, {"message": "Validation Failed"}
        ticket.comments.append(call.json["body"])
        return 201, {"id": len(ticket.comments)}

    def _release(self, call, path):
        if path == "/releases/tags/clips":
            url = f"{self.upload_to}/repos/acme/quest/releases/5/assets{{?name,label}}"
            assets = [{**asset, "data": None} for asset in self.assets]
            return 200, {"id": 5, "upload_url": url, "assets": assets}
        if call.method == "DELETE":
            self.assets = [a for a in self.assets if path != f"/releases/assets/{a['id']}"]
            return 204, b""
        if path != "/releases/5/assets":
            return 404, {"message": "Not Found"}
        name = call.query["name"]
        if any(asset["name"] == name for asset in self.assets):
            return 422, {"message": "Validation Failed", "errors": [{"code": "already_exists"}]}
        if len(call.data) > self.largest_file:
            return 413, b"<html>Request Entity Too Large</html>"
        asset = {"id": len(self.calls), "name": name, "state": "uploaded"}
        asset["browser_download_url"] = f"{self.url}/acme/quest/releases/download/clips/{name}"
        self.assets.append({**asset, "data": call.data, "type": call.headers["content-type"]})
        return 201, asset

    def _shown(self, ticket):
        return {
            "number": ticket.number,
            "url": f"{self.url}/repos/acme/quest/issues/{ticket.number}",
            "html_url": f"{self.url}/acme/quest/issues/{ticket.number}",
            "state": "closed" if ticket.is_closed else "open",
            "body": ticket.fields["body"],
            "comments": len(ticket.comments),
            "created_at": f"{ticket.created:%Y-%m-%dT%H:%M:%SZ}",
        }


def _page(items, query):
    size = min(100, int(query.get("per_page", 30)))
    return items[size * (int(query.get("page", 1)) - 1) :][:size]


_ADF_CHILDREN = {
    "doc": {"paragraph", "heading", "bulletList", "codeBlock"},
    "bulletList": {"listItem"},
    "listItem": {"paragraph"},
    **{name: {"text"} for name in ("paragraph", "heading", "codeBlock")},
}


def is_adf(node, allowed=("doc",)):
    if not isinstance(node, dict) or node["type"] not in allowed:
        return False
    if node["type"] == "text":
        return bool(node["text"]) and all(m["type"] == "code" for m in node.get("marks", []))
    if node["type"] == "doc" and (node["version"] != 1 or len(json.dumps(node)) > 32_767):
        return False
    children = node["content"]
    return bool(children) and all(is_adf(c, _ADF_CHILDREN[node["type"]]) for c in children)


def adf_text(node):
    inline = node["type"] in ("paragraph", "heading")
    return node.get("text") or ("" if inline else "\n").join(map(adf_text, node["content"]))


def _refusal(status, message=None, **errors):
    return status, {"errorMessages": [message] if message else [], "errors": errors}


class Jira(Server):
    flags = "--jira", "QA"
    create, comment = r"/issue$", r"/comment$"

    def __init__(self):
        super().__init__()
        self.prefix, self.required, self.largest_file = "", [], 10**9

    def text(self, ticket):
        return adf_text(ticket.fields["description"])

    def comments(self, ticket):
        return list(map(adf_text, ticket.comments))

    def answer(self, call):
        path = call.path.removeprefix(f"{self.prefix}/rest/api/3")
        if path == call.path:
            return 401, b"Client must be authenticated to access this resource."
        if call.headers.get("authorization") != f"Basic {JIRA_BASIC}":  # goes on as a stranger
            answer = (200, {"issues": []}) if path == "/search/jql" else _refusal(404, "No such.")
            return *answer, {"X-Seraph-LoginReason": "AUTHENTICATED_FAILED"}
        if path == "/search/jql":
            return self._search(call.query)
        if path == "/issue":
            return self._create(call.json["fields"])
        number, rest = re.fullmatch(r"/issue/QA-(\d+)(.*)", path).groups()
        if int(number) > len(self.tickets) or (ticket := self.tickets[int(number) - 1]).is_deleted:
            return _refusal(404, "Issue does not exist or you do not have permission to see it.")
        if rest == "/attachments":
            return self._attach(call, ticket)
        return self._comment(call, ticket) if rest else (200, self._shown(ticket, call.query))

    def _search(self, query):
        found = [ticket for ticket in self.tickets if ticket.is_indexed]
        by_text = r'project = "\w+" AND description ~ "\\"([\w -]+)\\"" ORDER BY created ASC'
        if words := re.fullmatch(by_text, query["jql"]):
            found = [ticket for ticket in found if words[1] in self.text(ticket)]
        elif query["jql"] == 'project = "QA" ORDER BY key DESC':
            found.reverse()
        else:
            return _refusal(400, "Error in the JQL Query")
        # A page may be shorter than was asked for, or empty, and yet not the last.
        start = int(query.get("nextPageToken", -7))
        page = [self._shown(ticket, query) for ticket in found[max(0, start) : start + 7]]
        more = {"nextPageToken": str(start + 7)} if start + 7 < len(found) else {}
        return 200, {"issues": page, "isLast": not more, **more}

    def _create(self, fields):
        if fields["project"] != {"key": "QA"}:
            return _refusal(400, project="valid project is required")
        if missing := [name for name in self.required if name not in fields]:
            return _refusal(400, **{missing[0]: "Platform is required."})
        if units(fields["summary"]) > 255 or "\n" in fields["summary"]:
            return _refusal(400, summary="Summary must be one line of under 255 characters.")
        if not is_adf(fields["description"]):
            return _refusal(400, description="Operation value must be an Atlassian Document")
        number = self.add(fields).number
        return 201, {"id": str(10_000 + number), "key": f"QA-{number}"}

    def _comment(self, call, ticket):
        if call.method == "GET":
            bodies = ticket.comments[:: -1 if call.query.get("orderBy") == "-created" else 1]
            return 200, {"comments": [{"body": b} for b in bodies[: int(call.query["maxResults"])]]}
        if not is_adf(call.json["body"]):
            return _refusal(400, comment="Comment body is not valid!")
        ticket.comments.append(call.json["body"])
        return 201, {"id": str(len(ticket.comments))}

    def _attach(self, call, ticket):
        if call.headers.get("x-atlassian-token") != "no-check":
            return 403, b"XSRF check failed"
        head = f"Content-Type: {call.headers['content-type']}\r\n\r\n".encode()
        (part,) = message_from_bytes(head + call.data).get_payload()
        if part.get_param("name", header="content-disposition") != "file":
            return 200, []
        if len(data := part.get_payload(decode=True)) > self.largest_file:
            return _refusal(413, "The attachment is too large.")
        ticket.files.setdefault(part.get_filename(), []).append(data)  # it keeps duplicates
        return 200, [{"filename": part.get_filename(), "size": len(data)}]

    def _shown(self, ticket, query):
        fields = {
            "description": ticket.fields["description"],
            "status": {"statusCategory": {"key": "done" if ticket.is_closed else "new"}},
            "attachment": [{"filename": name} for name in ticket.files],
        }
        wanted = {name: fields[name] for name in query["fields"].split(",")}
        return {"key": f"QA-{ticket.number}", "fields": wanted}


class Chat(Server):
    def __init__(self):
        super().__init__()
        self.messages = []

    def answer(self, call):
        if call.path != HOOK_PATH:
            return 404, {"message": f"Cannot POST {call.path}"}
        if call.headers["content-type"] != "application/json":
            return 400, b"invalid_payload"
        if units(call.json.get("content", "")) > 2000 or len(call.data) > 28_000:
            return 400, {"content": ["Must be 2000 or fewer in length."]}
        self.messages.append(call.json)
        return 204, b""
