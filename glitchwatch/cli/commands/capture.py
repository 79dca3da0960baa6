"""`glitchwatch capture`: the capture agent alone, or a relay for hooks."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from glitchwatch.capture.cards.levels import Levels
from glitchwatch.cli.options import Build, Duration, Game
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
from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.sdk.protocol import DEFAULT_ADDRESS

DEFAULT_QUALITY = 90  # docs/results.md has what it does to the model's verdicts


class Packing(StrEnum):
    AUTO = "auto"
    JPEG = "jpeg"
    NONE = "none"


Connect = Annotated[str, typer.Option("--connect", metavar="ADDRESS", help="The daemon's address.")]
Key = Annotated[
    Path | None,
    typer.Option(
        "--key", metavar="FILE", readable=False, help="This rig's key, from `glitchwatch keys`."
    ),
]
Compress = Annotated[
    Packing, typer.Option("--compress", help="auto is jpeg with --key or --quality, else none.")
]
Quality = Annotated[
    int | None,
    typer.Option(
        "--quality",
        metavar="N",
        min=1,
        max=100,
        show_default=str(DEFAULT_QUALITY),
        help="The JPEG quality.",
    ),
]
RelayFlag = Annotated[
    bool, typer.Option("--relay", help="Pass on this machine's hooks, instead of its screen.")
]
Listen = Annotated[
    str | None,
    typer.Option(
        "--listen",
        metavar="ADDRESS",
        show_default=DEFAULT_ADDRESS,
        help="With --relay: the loopback address that hooks send to.",
    ),
]


def capture(
    connect: Connect = DEFAULT_ADDRESS,
    monitor: Monitor = None,
    region: Region = None,
    window: Window = None,
    choose_again: ChooseAgain = False,
    card: Card = None,
    card_range: CardRange = Levels.AUTO,
    fps: Fps = DEFAULT_FPS,
    game: Game = None,
    build: Build = None,
    key: Key = None,
    compress: Compress = Packing.AUTO,
    quality: Quality = None,
    relay: RelayFlag = False,
    listen: Listen = None,
    duration: Duration = None,
) -> None:
    """Send a window, a monitor, a capture card or hooks' frames to a `glitchwatch daemon`."""
    from glitchwatch.capture.picker import choose_source
    from glitchwatch.daemon.keys import permission_warning, read_rig_key
    from glitchwatch.live import sending

    quality = _choose_quality(compress, quality, has_key=key is not None)
    to = sending.Destination(connect, read_rig_key(key) if key else None, quality)
    if key and (warning := permission_warning(key)):
        sending.say(warning)
    if relay:
        named = {"monitor": monitor, "region": region, "window": window, "card": card}
        given = {name: value is not None for name, value in named.items()}
        given |= {"card-range": card_range is not Levels.AUTO, "fps": fps != DEFAULT_FPS}
        given |= {"choose-again": choose_again}
        _refuse_with_relay(given | {"game": game is not None, "build": build is not None})
        sending.relay_hooks(listen or DEFAULT_ADDRESS, to, duration)
    elif listen is not None:
        raise GlitchwatchError("--listen needs --relay. The daemon's address goes in --connect.")
    else:
        source = choose_source(monitor, region, window, card, card_range, choose_again)
        sending.send_screen(source, fps, game, build, to, duration)


def _choose_quality(compress: Packing, quality: int | None, has_key: bool) -> int | None:
    if compress is Packing.NONE:
        if quality is not None:
            raise GlitchwatchError("--quality cannot go with --compress none. Give one.")
        return None
    return quality or (DEFAULT_QUALITY if has_key or compress is Packing.JPEG else None)


def _refuse_with_relay(given: dict[str, bool]) -> None:
    if name := next((name for name, is_given in given.items() if is_given), None):
        raise GlitchwatchError(
            f"--{name} cannot go with --relay, which passes on what hooks send and captures"
            " nothing. To send the screen as well, run a second `capture`."
        )
