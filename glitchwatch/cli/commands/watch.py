import threading

from glitchwatch.cli import options
from glitchwatch.cli.signals import StopRequests
from glitchwatch.cli.source import DEFAULT_FPS, Fps, Monitor, Region, Window, choose_source
from glitchwatch.detectors.runtime import Device


def watch(
    monitor: Monitor = None,
    region: Region = None,
    window: Window = None,
    fps: Fps = DEFAULT_FPS,
    out: options.Out = options.DEFAULT_OUT,
    profile: options.ProfileOption = None,
    model: options.Model = "default",
    device: options.DeviceOption = Device.AUTO,
    game: options.Game = None,
    build: options.Build = None,
    duration: options.Duration = None,
    json: options.Json = False,
) -> None:
    """Watch a window, region or monitor during a playtest, and save its glitches as clips."""
    source = choose_source(monitor, region, window)
    with StopRequests() as stop:
        from glitchwatch.capture.agent import run_agent
        from glitchwatch.cli.live import LiveRun
        from glitchwatch.daemon.events import Notice
        from glitchwatch.daemon.listener import ANY_FREE_PORT
        from glitchwatch.daemon.server import Daemon, Settings
        from glitchwatch.sdk import Client

        def capture(daemon: Daemon, done: threading.Event) -> None:
            with Client(daemon.address, name=source.name, source="screen") as client:
                run_agent(source, client, fps, done, lambda line: daemon.run.tell(Notice(line)))

        settings = Settings(ANY_FREE_PORT, game, build, tell_status=False)
        LiveRun("watch", settings, out, model, device, json, profile).go(stop, duration, capture)
