import functools
import os
import socket

import pytest
import typer

from glitchwatch.report.filing import web
from tests.report.filing import servers
from tests.report.filing.folder import Folder


@pytest.fixture(scope="session")
def nowhere():
    """An address of our own that refuses connections: its port is held, and nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture(autouse=True)
def _no_real_service(monkeypatch, nowhere):
    """Whoever runs the tests may have real tokens and addresses set, as GitHub Actions has."""
    for name in list(os.environ):
        is_ours = name.startswith(("GH_", "GITHUB_", "JIRA_", "GLITCHWATCH_"))
        if is_ours or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("GITHUB_API_URL", nowhere)


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The pauses that rate limits asked for. None is really taken."""
    monkeypatch.setattr(web, "sleep", (asked := []).append)
    return asked


@pytest.fixture
def github(monkeypatch):
    server = servers.GitHub()
    monkeypatch.setenv("GITHUB_API_URL", server.url)
    monkeypatch.setenv("GITHUB_TOKEN", servers.GITHUB_TOKEN)
    yield server
    server.stop()


@pytest.fixture
def jira(monkeypatch):
    server = servers.Jira()
    monkeypatch.setenv("JIRA_URL", server.url)
    monkeypatch.setenv("JIRA_EMAIL", servers.JIRA_EMAIL)
    monkeypatch.setenv("JIRA_API_TOKEN", servers.JIRA_TOKEN)
    yield server
    server.stop()


@pytest.fixture
def chat(monkeypatch):
    server = servers.Chat()
    monkeypatch.setenv("GLITCHWATCH_WEBHOOK_URL", server.url + servers.HOOK_PATH)
    yield server
    server.stop()


@pytest.fixture(params=["github", "jira"])
def tracker(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def folder(tmp_path):
    folder = Folder(tmp_path / "out")
    folder.first = folder.add(build="1.0")
    return folder


_built_once = functools.cache(typer.main.get_command)  # it costs more than filing does


@pytest.fixture
def file(run, folder, monkeypatch):
    """Runs `glitchwatch file`, and sees that it printed and stored no secret."""
    monkeypatch.setattr(typer.main, "get_command", _built_once)

    def file(*words, code=0, stores_secret=False):
        printed = run("file", "--out", folder.out, *words, code=code)
        seen = printed.out + printed.err + ("" if stores_secret else str(folder.contents()))
        assert "made-up-" not in seen and servers.JIRA_BASIC not in seen
        assert "Traceback" not in printed.err
        return printed

    return file
