"""A private desktop session: its own bus, and on request PipeWire, headless sway and the portal."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from jeepney import message_bus
from jeepney.io.blocking import open_dbus_connection

from glitchwatch.capture.hooks.wire import to_pixels
from tests.sdk.listener import DEADLINE_S

_REPOSITORY = Path(__file__).parents[2]
_SWAY_ROOT = _REPOSITORY / ".venv" / "sway" / "usr"  # from scripts/fetch-sway
# It starts only the services in its own folder, so nothing of the machine's own desktop is reached.
_BUS = """<busconfig><type>session</type><listen>unix:path={folder}/bus</listen>
<servicedir>{folder}/services</servicedir>
<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/>
</policy></busconfig>"""
_SWAY = """output HEADLESS-1 resolution {size}
default_border none
xwayland disable
swaybg_command -
"""
WLR = "org.freedesktop.impl.portal.desktop.wlr"
_INHERITED = "DISPLAY", "WAYLAND_SOCKET", "SWAYSOCK", "PIPEWIRE_REMOTE", "PIPEWIRE_RUNTIME_DIR"


def wait_for(condition, what=""):
    deadline_s = time.monotonic() + DEADLINE_S
    while not (result := condition()):
        assert time.monotonic() < deadline_s, f"still waiting for {what or condition}"
        time.sleep(0.02)
    return result


def rgb(frame):
    pixels, order = to_pixels(frame)
    return pixels[..., 2::-1] if order.name.startswith("BGR") else pixels[..., :3]


def _end(process):
    process.terminate()  # so that a soak ends its game, and Xwayland removes its socket
    with suppress(subprocess.TimeoutExpired):
        process.wait(5)
    process.kill()


def _unpacked(program):
    """With its own C library, which is newer than the system's."""
    assert _SWAY_ROOT.is_dir(), "Run scripts/fetch-sway."
    loader = next(_SWAY_ROOT.glob("lib/*-linux-gnu/ld-linux*"))
    return loader, "--library-path", loader.parent, _SWAY_ROOT / program


class Session:
    def __init__(self, folder, stack):
        self.folder, self._stack = folder, stack
        self.variables = {
            "XDG_SESSION_TYPE": "wayland",
            "XDG_CURRENT_DESKTOP": "sway",
            "XDG_RUNTIME_DIR": str(folder),
            "DBUS_SESSION_BUS_ADDRESS": f"unix:path={folder}/bus",
            "DBUS_SYSTEM_BUS_ADDRESS": f"unix:path={folder}/no-bus",
            "PYTHONPATH": str(_REPOSITORY),
            "XDPW_PERSIST_MODE": "permanent",
            "SDL_VIDEODRIVER": "wayland",
            "LP_NUM_THREADS": "1",
            "WAYLAND_DISPLAY": "wayland-1",
            **{f"XDG_{n.upper()}_HOME": f"{folder}/{n}" for n in ("config", "data", "state")},
        }
        (folder / "bus.conf").write_text(_BUS.format(folder=folder))
        (folder / "services").mkdir()
        self.start("dbus-daemon", "--nofork", f"--config-file={folder}/bus.conf")
        wait_for((folder / "bus").exists)

    def enter(self, monkeypatch, state_parent):
        self.variables["XDG_STATE_HOME"] = str(state_parent / "state")
        for name in _INHERITED:
            monkeypatch.delenv(name, raising=False)
        for name, value in self.variables.items():
            monkeypatch.setenv(name, value)

    def start(self, *command, more=(), **how):
        inherited = {name: value for name, value in os.environ.items() if name not in _INHERITED}
        with (self.folder / "log").open("ab") as log:
            how = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log} | how
            process = subprocess.Popen(command, env=inherited | self.variables | dict(more), **how)
        self._stack.enter_context(process)
        self._stack.callback(_end, process)
        return process

    def start_pipewire(self):
        self.pipewire = self.start("pipewire")
        wait_for((self.folder / "pipewire-0").exists)
        self.start("wireplumber", "--config-file", "policy.conf")  # without the machine's devices

    def start_sway(self, size):
        (self.folder / "sway.conf").write_text(_SWAY.format(size=size))
        more = {"WLR_BACKENDS": "headless", "WLR_RENDERER": "pixman"}
        self.start(*_unpacked("bin/sway"), "--config", self.folder / "sway.conf", more=more)
        self._sway_socket = wait_for(lambda: next(self.folder.glob("sway-ipc.*"), None), "sway")
        self.tell_sway("nop")

    def tell_sway(self, command):
        words = [*_unpacked("bin/swaymsg"), "--socket", self._sway_socket, command]
        return subprocess.check_output(words, text=True, timeout=DEADLINE_S)

    def await_window(self):
        """Gives the name by which the portal's chooser knows it."""
        pattern = r'"foreign_toplevel_identifier": "(\w+)"'
        return wait_for(lambda: re.search(pattern, self.tell_sway("--type=get_tree")))[1]

    def start_wlr_portal(self):
        """It asks the script `chooser`, as it would ask a person."""
        self.choose("Monitor: HEADLESS-1")
        settings = self.folder / "wlr.ini"
        chooser = f"chooser_type=simple\nchooser_cmd=sh {self.folder}/chooser"
        settings.write_text(f"[screencast]\n{chooser}\n")
        command = *_unpacked("libexec/xdg-desktop-portal-wlr"), f"--config={settings}"
        # As on a desktop, the bus starts it, and starts it again after a crash. It ends with sway.
        service = f"[D-BUS Service]\nName={WLR}\nExec={shlex.join(map(str, command))}\n"
        (self.folder / "services" / f"{WLR}.service").write_text(service)
        self.ask_bus(message_bus.ReloadConfig())
        self.start_portal(WLR, "ScreenCast")

    def start_portal(self, back_end, *interfaces):
        """The real front end, which checks each request and issues the restore tokens."""
        self.start("/usr/libexec/xdg-permission-store")
        self.await_name("org.freedesktop.impl.portal.PermissionStore")
        names = "".join(f"org.freedesktop.impl.portal.{name};" for name in interfaces)
        listing = f"[portal]\nDBusName={back_end}\nInterfaces={names}\nUseIn=sway\n"
        (self.folder / "only.portal").write_text(listing)
        more = {"XDG_DESKTOP_PORTAL_DIR": str(self.folder)}
        self.portal = self.start("/usr/libexec/xdg-desktop-portal", more=more)
        self.await_name("org.freedesktop.portal.Desktop")

    def choose(self, answer):
        """An empty answer cancels the dialog."""
        printing = f"echo {answer}" if answer else ""
        (self.folder / "chooser").write_text(f"echo >> {self.folder}/dialogs\n{printing}\n")

    @property
    def log(self):
        return (self.folder / "log").read_text()

    @property
    def dialogs(self):
        path = self.folder / "dialogs"
        return len(path.read_text()) if path.exists() else 0

    def await_name(self, name):
        wait_for(lambda: self.ask_bus(message_bus.NameHasOwner(name))[0], name)

    def ask_bus(self, message):
        with open_dbus_connection(self.variables["DBUS_SESSION_BUS_ADDRESS"]) as bus:
            return bus.send_and_get_reply(message).body


@contextmanager
def private_session():
    with ExitStack() as stack:
        folder = Path(tempfile.mkdtemp(prefix="wayland-"))  # a socket's path must be short
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        session = Session(folder, stack)
        stack.callback(lambda: print(session.log[-3000:]))  # shown if a test fails
        yield session
