from glitchwatch.cli import options
from glitchwatch.core.device import Device
from glitchwatch.system.signals import StopRequests


def demo(
    out: options.Out = options.DEFAULT_OUT,
    profile: options.ProfileOption = None,
    model: options.Model = "default",
    device: options.DeviceOption = Device.AUTO,
    duration: options.Duration = None,
    json: options.Json = False,
) -> None:
    """Watch bundled game footage with glitches painted in. Needs no game, screen or network."""
    with StopRequests() as stop:
        from glitchwatch.daemon.listener import ANY_FREE_PORT
        from glitchwatch.daemon.server import Settings
        from glitchwatch.demo.game import play
        from glitchwatch.live.run import LiveRun
        from glitchwatch.report.terminal.console import say
        from glitchwatch.report.wording import count

        settings = Settings(ANY_FREE_PORT, real_time=False)
        live = LiveRun("demo", settings, out, model, device, json, profile)
        run = live.execute(stop, duration, play)
        if run.incidents and not json:
            clips = count(run.incidents - run.incidents_unsaved, "clip")
            say(f"The demo saved {clips} in {out.absolute() / 'incidents'}")
