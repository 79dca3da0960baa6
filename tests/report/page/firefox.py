"""Drives Debian's Firefox through Marionette. Playwright needs commands that the ESR lacks."""

import json
import shutil
import socket
import subprocess
from contextlib import contextmanager

from tests.report.page.waiting import PATIENCE_S, eventually

ENTER = "\ue007"
PREFERENCES = {
    "marionette.port": 0,  # any free one
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "fission.autostart": False,  # fewer processes start sooner
    "dom.ipc.processPrelaunch.enabled": False,
    "browser.startup.page": 0,
    "browser.newtabpage.enabled": False,
}


class Firefox:
    def __init__(self, stream):
        self._stream = stream
        self._receive()
        self.send("WebDriver:NewSession")

    def send(self, command, **parameters):
        message = json.dumps([0, 1, command, parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert not error, error
        return result

    def press(self, keys):
        strokes = [{"type": type_, "value": key} for key in keys for type_ in ("keyDown", "keyUp")]
        self.send(
            "WebDriver:PerformActions", actions=[{"type": "key", "id": "k", "actions": strokes}]
        )

    def evaluate(self, expression):
        return self.send("WebDriver:ExecuteScript", script=f"return {expression}")["value"]

    def _receive(self):
        length = b""
        while (digit := self._stream.read(1)) not in (b":", b""):
            length += digit
        return json.loads(self._stream.read(int(length)))


@contextmanager
def firefox(profile):
    profile.mkdir()
    lines = (f'user_pref("{name}", {json.dumps(value)});\n' for name, value in PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    program, port = shutil.which("firefox-esr") or "firefox", profile / "MarionetteActivePort"
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            eventually(lambda: process.poll() is not None or (port.exists() and port.read_text()))
            address = "127.0.0.1", int(port.read_text())
            with socket.create_connection(address, PATIENCE_S) as link, link.makefile("rwb") as io:
                yield Firefox(io)
        finally:
            process.kill()
