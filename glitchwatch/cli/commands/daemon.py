from pathlib import Path
from typing import Annotated

import typer

from glitchwatch.cli import options
from glitchwatch.cli.filing import Webhook
from glitchwatch.cli.quota import DEFAULT_QUOTA_BYTES, Quota
from glitchwatch.core.device import Device
from glitchwatch.sdk.protocol import DEFAULT_ADDRESS
from glitchwatch.system.hotkey.combination import NO_HOTKEY
from glitchwatch.system.signals import StopRequests

Listen = Annotated[
    str,
    typer.Option(
        "--listen",
        metavar="ADDRESS",
        help="A loopback address, or any with --keys; port 0 takes a free one.",
    ),
]
Keys = Annotated[
    Path | None,
    typer.Option(
        "--keys", metavar="DIR", help="Encrypt, and take only the rigs that this folder allows."
    ),
]
Local = Annotated[
    str | None,
    typer.Option(
        "--local",
        metavar="ADDRESS",
        show_default=DEFAULT_ADDRESS,
        help="With --keys: where this machine's hooks send with no key, or 'off'.",
    ),
]


def daemon(
    listen: Listen = DEFAULT_ADDRESS,
    keys: Keys = None,
    local: Local = None,
    logs: options.Logs = None,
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
    hotkey: options.Hotkey = NO_HOTKEY,
    sound: options.Sound = False,
    json: options.Json = False,
) -> None:
    """Receive frames from engine hooks and capture agents, and save their glitches."""
    with StopRequests() as stop:
        from glitchwatch.daemon.server import Settings
        from glitchwatch.live.inputs.game_focus import choose_game
        from glitchwatch.live.run import LiveRun

        settings = Settings(listen, game, build, gives_way=True, keys=keys, local=local)
        run = LiveRun(
            "daemon",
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
            inputs_of=choose_game(False, inputs_of, None),
        )
        run.execute(stop, duration)
