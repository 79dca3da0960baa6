"""How a game plays its tour, and the changes that make its bad builds."""

import tomllib
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from benchmarks.builds.footage import ChangeType, Split
from glitchwatch.core.errors import GlitchwatchError

TOURS = Path(__file__).with_name("tours")


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Edit(_Table):
    """One thing done to a copy of each file. Paths are relative to the tour's `data`."""

    files: str  # a glob
    members: str | None = None  # a glob: edit these inside the file, which is a ZIP or a WAD
    source: str | None = None  # take the content of this other file or member
    replace: tuple[str, str] | None = None  # a regular expression, and its replacement
    box: tuple[int, int, int, int] | None = None  # left, top, right, bottom: edit only this part
    copy_from: tuple[int, int] | None = None  # fill the box from this corner of the same picture
    channels: tuple[int, int, int] | None = None  # the new order of red, green and blue
    clear: bool = False  # make the picture transparent
    light_levels: int | None = None  # darken Doom's COLORMAP by this many of its 32 steps


class Change(_Table):
    name: str
    type: ChangeType
    description: str
    edit: Edit | None = None
    dropped_texture: int | None = None  # the injector drops every draw with this OpenGL texture


class Tour(_Table):
    """`@WIDTH@`, `@HEIGHT@` and `@SEED@` are filled in, in `command` and `files`."""

    game: str  # its corpus recipe gives the packages, and more `files`
    split: Split
    data: Path
    command: str
    files: dict[str, str] = {}
    window: tuple[int, int] | None = None  # if it has one size only; the video is then scaled
    setup: tuple[str, ...] = ()  # a recipe's steps, up to the start of the tour
    play: tuple[str, ...] = ("wait 1",)  # in order, again and again
    duration_s: float = 25
    changes: tuple[Change, ...] = ()


def known_tours() -> list[str]:
    return sorted(path.stem for path in TOURS.glob("*.toml"))


def load_tour(game: str) -> Tour:
    if game not in known_tours():
        raise GlitchwatchError(f"{game} has no tour. Choose from: {', '.join(known_tours())}.")
    return Tour(game=game, **tomllib.loads((TOURS / f"{game}.toml").read_text(encoding="utf-8")))
