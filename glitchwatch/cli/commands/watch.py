from typing import Annotated

import typer

from glitchwatch.capture.cards.levels import Levels
from glitchwatch.capture.hooks.hook import Hook
from glitchwatch.cli import options
from glitchwatch.cli.filing import Webhook
from glitchwatch.cli.quota import DEFAULT_QUOTA_BYTES, Quota
from glitchwatch.cli.source import (
    DEFAULT_FPS,
    Card,
    CardRange,
    ChooseAgain,
    Fps,
    Monitor,
    Region,
    Window,
)
from glitchwatch.core.device import Device
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.live.hooking import hook_feed
from glitchwatch.system.signals import StopRequests

Command = Annotated[
    list[str] | None,
    typer.Argument(metavar="GAME", help="After --, the game's command line, for --hook."),
]
HookOption = Annotated[
    Hook | None, typer.Option("--hook", help="Start GAME, and take its frames from inside it.")
]


def watch(
    command: Command = None,
    monitor: Monitor = None,
    region: Region = None,
    window: Window = None,
    choose_again: ChooseAgain = False,
    card: Card = None,
    card_range: CardRange = Levels.AUTO,
    hook: HookOption = None,
    fps: Fps = DEFAULT_FPS,
    hotkey: options.Hotkey = options.DEFAULT_HOTKEY,
    sound: options.Sound = False,
    logs: options.Logs = None,
    inputs: options.Inputs = False,
    inputs_of: options.InputsOf = None,
    out: options.Out = options.DEFAULT_OUT,
    quota: Quota = DEFAULT_QUOTA_BYTES,
    webhook: Webhook = None,
    baseline: options.BaselineOption = None,
    save_baseline: options.SaveBaseline = None,
    profile: options.ProfileOption = None,
    model: options.Model = "default",
    device: options.DeviceOption = Device.AUTO,
    game: options.Game = None,
    build: options.Build = None,
    duration: options.Duration = None,
    json: options.Json = False,
) -> None:
    """Watch a window, monitor, capture card or hooked game, and save its glitches as clips."""
    where = monitor, region, window, card, card_range
    if hook is None and command:
        raise GlitchwatchError(
            f"To start {command[0]!r}, add --hook opengl or --hook vulkan. For a game that is"
            " running already, give --window TITLE, in quotes if it has spaces."
        )
    if hook is None:
        from glitchwatch.capture.picker import choose_source

        source = choose_source(*where, choose_again)
    elif choose_again:
        raise GlitchwatchError("--choose-again is for the screen, so it cannot go with --hook.")
    elif where != (None, None, None, None, Levels.AUTO):
        raise GlitchwatchError("--hook cannot go with --window, --monitor, --region or --card.")
    elif not command:
        raise GlitchwatchError(f"--hook needs the game: glitchwatch watch --hook {hook} -- GAME")
    else:
        feed = hook_feed(hook, command, fps)
    with StopRequests() as stop:
        from glitchwatch.daemon.listener import ANY_FREE_PORT
        from glitchwatch.daemon.server import Settings
        from glitchwatch.live.capturing import capture_feed
        from glitchwatch.live.inputs.game_focus import choose_game, shown_by, started_by_us
        from glitchwatch.live.run import LiveRun

        if hook is None:
            feed = capture_feed(source, fps)
        settings = Settings(
            ANY_FREE_PORT, game, build, tell_status=hook is not None, gives_way=card is None
        )
        live = LiveRun(
            "watch",
            settings,
            out,
            model,
            device,
            json,
            profile,
            hotkey=hotkey,
            sound=sound,
            quota_bytes=quota,
            webhook=webhook,
            baseline=baseline or (),
            save_baseline=save_baseline,
            logs=logs or (),
            inputs_of=choose_game(inputs, inputs_of, started_by_us if hook else shown_by(source)),
        )
        live.execute(stop, duration, feed)
