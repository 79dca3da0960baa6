"""What a corpus holds. Paths are absolute in memory, and relative in manifest.json."""

import json
from dataclasses import dataclass, fields
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any, Literal, TypeAlias, get_args

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.core.frame import Pixels
from glitchwatch.corpus.files import check_format, writing
from glitchwatch.system.atomic import write_atomically

FORMAT = 1
MANIFEST = "manifest.json"

Split: TypeAlias = Literal["train", "validation", "test"]
SPLITS: tuple[Split, ...] = get_args(Split)

# The injector's faults, in glfault.c's order, each with the kind of glitch that it shows as.
FAULT_KINDS = {
    "missing_texture": "missing_texture",
    "texture_garbage": "texture_garbage",
    "black_texture": "black_region",
    "bad_indices": "broken_geometry",
    "lost_channel": "discoloration",
    "wireframe": "broken_geometry",
    "exploding_vertices": "broken_geometry",
    "nan_blocks": "black_region",
    "missing_clear": "texture_garbage",
    "no_depth_test": "broken_geometry",
    "wrong_texture": "texture_garbage",
    "blown_exposure": "discoloration",
    "missing_object": "broken_geometry",
    "missing_sky": "black_region",
    "flat_material": "missing_texture",
    "wrong_coordinates": "texture_garbage",
    "swizzled_texture": "texture_garbage",
    "solid_alpha": "missing_texture",
    "broken_lighting": "discoloration",
    "z_fighting": "texture_garbage",
}
# No model may learn from these or be tuned on them: they measure what is found without training.
HELD_OUT_FAULTS = dict.fromkeys(("wrong_blend", "inside_out", "wrong_transform"), "anomaly")
EVERY_FAULT = FAULT_KINDS | HELD_OUT_FAULTS


@dataclass(frozen=True, slots=True)
class Still:
    """A clean frame. Stills of one scene are listed in the order they were taken."""

    path: Path
    scene: str
    time_s: float


@dataclass(frozen=True, slots=True)
class Fault:
    """A misrendered frame, with the same moment rendered properly. Faults may share a twin."""

    path: Path
    clean: Path
    mask: Path  # white where the fault shows
    name: str  # a key of EVERY_FAULT
    kind: str
    area: float  # the mask's share of the picture


@dataclass(frozen=True, slots=True)
class Game:
    name: str
    split: Split
    stills: tuple[Still, ...] = ()
    faults: tuple[Fault, ...] = ()
    held_out: tuple[Fault, ...] = ()  # apart from `faults`, where training would find them


@dataclass(frozen=True, slots=True)
class Credit:
    """Where the pictures in pictures/SOURCE/ came from."""

    source: str
    credit: str
    licence: str


@dataclass(frozen=True, slots=True)
class Corpus:
    root: Path
    games: tuple[Game, ...] = ()
    pictures: tuple[Path, ...] = ()  # clean, of no game, and for training only
    credits: tuple[Credit, ...] = ()

    def split(self, name: str) -> tuple[Game, ...]:
        if name not in SPLITS:
            raise GlitchwatchError(f"{name!r} is not a split. Choose from {', '.join(SPLITS)}.")
        return tuple(game for game in self.games if game.split == name)


def load_corpus(folder: Path) -> Corpus:
    root = folder.resolve()
    path = root / MANIFEST
    try:
        stored = json.loads(path.read_text(encoding="utf-8"))
        check_format(path, stored["format"], FORMAT)
        return Corpus(
            root,
            tuple(_game(root, game) for game in stored["games"]),
            tuple(_inside(root, picture) for picture in stored["pictures"]),
            tuple(Credit(c["source"], c["credit"], c["licence"]) for c in stored["credits"]),
        )
    except (FileNotFoundError, NotADirectoryError):
        raise GlitchwatchError(
            f"{folder} is not a corpus: it has no {MANIFEST}. "
            "Make one with `glitchwatch corpus record` or `glitchwatch corpus add`."
        ) from None
    except OSError as error:
        raise GlitchwatchError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, KeyError, TypeError) as error:
        raise GlitchwatchError(
            f"{path} is damaged ({error!r}). Restore it, or make the corpus again."
        ) from error


def save_corpus(corpus: Corpus) -> None:
    """Replace the manifest in one step, so that a reader never sees half of it."""

    def plain(item: Any) -> object:  # dataclasses.asdict would copy every path, which is slow
        if isinstance(item, Path):
            return item.relative_to(corpus.root).as_posix()
        return {f.name: getattr(item, f.name) for f in fields(item)}

    parts = {"games": corpus.games, "pictures": corpus.pictures, "credits": corpus.credits}
    text = json.dumps({"format": FORMAT, **parts}, indent=1, default=plain)
    write_atomically(corpus.root / MANIFEST, text.encode())


def read_rgb(path: Path) -> Pixels:
    try:
        with Image.open(path) as picture:
            return np.array(picture if picture.mode == "RGB" else picture.convert("RGB"))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        reason = getattr(error, "strerror", None) or "it is damaged, or is not a picture"
        raise GlitchwatchError(
            f"Cannot read {path}: {reason}. Restore it, or take it out of {MANIFEST}."
        ) from error


def read_mask(path: Path) -> NDArray[np.bool_]:
    return read_rgb(path)[..., 0] > 127


def write_picture(path: Path, pixels: Pixels | NDArray[np.bool_]) -> Path:
    """Save RGB pixels, or a mask, as a PNG."""
    # OpenCV's encoder takes half the time of Pillow's fastest.
    is_mask = pixels.ndim == 2
    levels = pixels.astype(np.uint8, copy=False)
    ordered = levels * 255 if is_mask else cv2.cvtColor(levels, cv2.COLOR_RGB2BGR)
    encoded = cv2.imencode(".png", ordered, [cv2.IMWRITE_PNG_BILEVEL, 1] if is_mask else [])[1]
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(encoded.tobytes())
    return path


def _game(root: Path, stored: dict[str, Any]) -> Game:
    if stored["split"] not in SPLITS:
        raise ValueError(f"{stored['name']} has the unknown split {stored['split']}")
    if PureWindowsPath(stored["name"]).name != stored["name"] or stored["name"] in ("", ".."):
        raise ValueError(f"{stored['name']} cannot be a game's name")
    stills = tuple(
        Still(_inside(root, s["path"]), str(s["scene"]), float(s["time_s"]))
        for s in stored["stills"]
    )
    faults = tuple(_fault(root, fault) for fault in stored["faults"])
    held_out = tuple(_fault(root, fault) for fault in stored.get("held_out", ()))
    return Game(str(stored["name"]), stored["split"], stills, faults, held_out)


def _fault(root: Path, stored: dict[str, Any]) -> Fault:
    path, clean, mask = (_inside(root, stored[key]) for key in ("path", "clean", "mask"))
    return Fault(path, clean, mask, str(stored["name"]), str(stored["kind"]), float(stored["area"]))


def _inside(root: Path, relative: str) -> Path:
    spelled = PureWindowsPath(relative)  # knows both separators, and drives
    if spelled.anchor or ".." in spelled.parts:
        raise ValueError(f"{relative} is outside the corpus")
    return root / PurePosixPath(relative)
