"""Where a real service differs from what one would guess."""

import ssl

import pytest
import truststore

from glitchwatch.report.filing import web
from tests.report.filing.folder import BUG


def test_a_full_release_is_named_with_its_remedy(github, folder, file):
    github.assets = [{"id": n, "name": f"{n}.mp4", "state": "uploaded"} for n in range(1000)]
    printed = file(BUG, *github.flags, "--github-release", "clips", code=2)
    assert "Publish another" in printed.err and len(github.assets) == 1000


def test_discord_is_asked_to_report_failures(chat, folder, file):
    file(BUG, "--webhook", "discord")
    assert [call.query for call in chat.calls] == [{"wait": "true"}]


def test_a_message_that_is_only_accepted_is_not_called_announced(chat, folder, file):
    chat.fail("POST", "", 202, b"")
    assert "has not said whether" in file(BUG, "--webhook", "teams").out


@pytest.mark.parametrize("has_own", [False, True])
def test_the_systems_certificates_serve_unless_a_variable_names_others(monkeypatch, has_own):
    for name in "SSL_CERT_FILE", "SSL_CERT_DIR":
        monkeypatch.delenv(name, raising=False)
    if has_own:
        monkeypatch.setenv("SSL_CERT_DIR", ".")
    with web.Client(web.Service("A", "https://127.0.0.1", {}), "", pytest.fail) as client:
        context = client._http._transport._pool._ssl_context
    assert isinstance(context, truststore.SSLContext) != has_own
    assert (context.verify_mode, context.check_hostname) == (ssl.CERT_REQUIRED, True)
