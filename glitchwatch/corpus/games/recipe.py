"""How to install, start and play each game."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PositiveInt,
    ValidationError,
    field_validator,
)

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.corpus.files import check_format
from glitchwatch.corpus.manifest import Split

FORMAT = 1
RECIPES = Path(__file__).parent.with_name("recipes")


@dataclass(frozen=True, slots=True)
class Scene:
    name: str
    command: str
    setup: tuple[str, ...]
    play: tuple[str, ...]
    faults: bool  # whether the injector can drive it


@dataclass(frozen=True, slots=True)
class Recipe:
    name: str
    packages: tuple[str, ...]
    split: Split | None
    size: tuple[int, int]
    files: dict[str, str]
    scenes: tuple[Scene, ...]
    pause: tuple[str, ...] = ()  # the step that pauses or opens the menu, and the step back
    stand_ins: tuple[tuple[Path, Path], ...] = ()  # an installed file, and what the game sees there

    def scene(self, number: int) -> Scene:
        if not 0 <= number < len(self.scenes):
            raise GlitchwatchError(
                f"{self.name} has no scene {number}. Choose from 0 to {len(self.scenes) - 1}."
            )
        return self.scenes[number]


def _check_step(step: str) -> str:
    verb, *words = step.split() or [""]
    words = words[:1] if verb == "motion" else words  # the rest is xdotool's
    wanted = {"wait": 1, "motion": 1, "hold": 2, "press": 2}.get(verb)
    if not verb or (wanted and (len(words) != wanted or not 0 <= float(words[-1]) < 1e5)):
        raise ValueError(f"{step!r} is not a step")
    return step


_Step = Annotated[str, AfterValidator(_check_step)]


class _Steps(BaseModel):
    model_config = ConfigDict(extra="forbid")
    setup: tuple[_Step, ...] = ()
    play: tuple[_Step, ...] = ()
    faults: bool = False


class _StoredScene(_Steps):
    command: str


class _StoredRecipe(_Steps):
    format: int = Field(1, strict=True, ge=1)  # so a file without one always means 1
    packages: tuple[Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9+.-]+$")], ...] = ()
    split: Split | None = None
    pause: tuple[_Step, _Step] | None = None
    size: tuple[PositiveInt, PositiveInt] = (1280, 720)
    files: dict[str, str] = {}
    scenes: tuple[_StoredScene, ...] = Field(min_length=1)

    @field_validator("files")
    @classmethod
    def _inside_home(cls, files: dict[str, str]) -> dict[str, str]:
        for name in files:
            if name.startswith("/") or ".." in name.split("/"):
                raise ValueError(f"{name} is outside the game's home folder")
        return files


def known_games() -> list[str]:
    return sorted(path.stem for path in RECIPES.glob("*.toml"))


def load_recipe(game: str) -> Recipe:
    """`game` is the name of a bundled recipe, or the path of a .toml file."""
    path = Path(game) if game.endswith(".toml") else RECIPES / f"{game}.toml"
    if not game.endswith(".toml") and game not in known_games():
        raise GlitchwatchError(
            f"There is no recipe for {game}. Give a .toml file, or one of: "
            f"{', '.join(known_games())}."
        )
    stored = _read(path)
    scenes = tuple(_scene(f"s{i}", scene, stored) for i, scene in enumerate(stored.scenes))
    setting = stored.packages, stored.split, stored.size, stored.files
    return Recipe(path.stem, *setting, scenes, stored.pause or ())


def _read(path: Path) -> _StoredRecipe:
    try:
        fields = tomllib.loads(path.read_text(encoding="utf-8"))
        # First, or a later format's new keys would be reported as mistakes.
        if isinstance(version := fields.get("format"), int):
            check_format(path, version, FORMAT)
        return _StoredRecipe.model_validate(fields)
    except OSError as error:
        raise GlitchwatchError(f"Cannot read the recipe {path}: {error.strerror}.") from error
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        raise GlitchwatchError(f"Correct the recipe {path}. {'; '.join(problems)}.") from error
    except ValueError as error:
        raise GlitchwatchError(f"Correct the recipe {path}. It is not TOML: {error}.") from error


def _scene(name: str, own: _StoredScene, shared: _Steps) -> Scene:
    steps = shared.model_copy(update=own.model_dump(exclude_unset=True, exclude={"command"}))
    return Scene(name, own.command, steps.setup, steps.play, steps.faults)
