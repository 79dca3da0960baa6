import signal
import urllib.request
import webbrowser
import zipfile

import pytest

from tests.report.page.stores import Night, summary_in


@pytest.fixture
def out(tmp_path, monkeypatch):
    for name in ("GLITCHWATCH_GITHUB", "GLITCHWATCH_JIRA"):
        monkeypatch.delenv(name, raising=False)
    night = Night(tmp_path / "out").usual()
    night.run("night-2", day=1, streams=[])
    return night.out


def test_it_says_the_verdict_the_gaps_and_where_the_page_is(run, out):
    printed = run("report", "--out", out)
    assert printed.out.splitlines() == [
        "3 open issues. 1 critical, 1 high, 1 low.",
        f"The report is {out / 'report' / 'index.html'}",
    ]
    assert "night-2: Nothing was examined" in printed.err


@pytest.mark.parametrize(
    ("flags", "headline"),
    [
        (["--run", "last"], "Inconclusive"),
        (["--run", "t-1"], "3 open issues"),
        (["--build", "1.1"], "1 open issue"),
    ],
)
def test_scopes(run, out, flags, headline):
    run("report", "--out", out, *flags)
    assert summary_in(out / "report" / "index.html")["verdict"]["headline"] == headline


@pytest.mark.parametrize(
    ("flags", "clips"),
    [(["--clips", "0"], 0), (["--clips", "9", "--max-size", "off"], 6), (["--max-size", "1k"], 0)],
)
def test_a_zip_takes_the_place_of_the_folder(run, out, flags, clips):
    run("report", "--out", out, "--to", out / "report.zip")
    run("report", "--out", out, "--to", out / "report.zip", *flags)
    assert not (out / "report").exists()
    with zipfile.ZipFile(out / "report.zip") as archive:
        assert sum(name.endswith(".mp4") for name in archive.namelist()) == clips


@pytest.mark.parametrize(
    ("flags", "error"),
    [
        (["--run", "night"], "2 runs match"),
        (["--run", "noon"], 'no run "noon"'),
        (["--game", "Other", "--run", "night-1"], 'no run "night-1"'),
        (["--serve", "--clips", "1"], "--clips does not go with --serve"),
        (["--port", "0"], "--port needs --serve"),
        (["--to", "{out}"], "is not a glitchwatch report"),
        (["--out", "{out}/nowhere"], "is not a folder"),
        (["--out", "{out}/runs"], "has no runs or incidents"),
    ],
)
def test_mistakes_are_explained(run, out, flags, error):
    flags = [flag.format(out=out) for flag in flags]
    assert error in run("report", "--out", out, *flags, code=2).err


def test_it_serves_until_ctrl_c(run, out, monkeypatch):
    pages = []

    def browse(address):
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address) as page:
                pages.append((address, page.read().decode()))
        finally:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(webbrowser, "open", browse)
    printed = run("report", "--out", out, "--serve", "--open")
    ((address, page),) = pages
    assert address in printed.out and "3 open issues" in page
