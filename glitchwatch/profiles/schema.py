"""What a profile's TOML may hold, and what to tell someone who wrote something else."""

import difflib
import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import islice
from typing import Annotated, Any, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationError,
    create_model,
)

from glitchwatch.core.box import Box
from glitchwatch.core.kinds import DETECTED_KINDS, SINGLE_FRAME_KINDS
from glitchwatch.core.text import printable
from glitchwatch.profiles.profile import (
    LOADING_LIMIT_S,
    NORMAL_SENSITIVITY,
    AttachRules,
    Calibration,
    ClipLengths,
    Profile,
    Region,
)
from glitchwatch.system.entry_points import installed_kinds

FORMAT = 1
SENSITIVITIES = {"low": 0.25, "normal": NORMAL_SENSITIVITY, "high": 0.75}

_MAX_MISTAKES = 10
_MAX_PATHS = 16
_MAX_QUOTE_LENGTH = 60
_LEVELS = '"low", "normal", "high" or a number from 0 to 1'
_EDGES = "[left, top, right, bottom], as fractions of the picture from 0 to 1"
_BOX_WORDS = ("x", "y", "w", "h", "width", "height", "left", "top", "right", "bottom")
_THRESHOLD_KEY = "thresholds", "[key]"  # where pydantic places a mistake in one
# What people mean by words that are not spelled like the valid one.
_SYNONYMS: dict[str, object] = {
    **dict.fromkeys(("medium", "default", "middle"), "normal"),
    **dict.fromkeys(("off", "no", "false", "disabled"), False),
    **dict.fromkeys(("on", "yes", "true", "enabled"), True),
}


class ProfileMistakes(Exception):
    """Its `args` are sentences, one for each of the first mistakes."""


def parse_profile(fields: Mapping[str, Any], own_kinds: Sequence[str] = ()) -> Profile:
    """`own_kinds` are known besides the built-in and the installed ones."""
    try:
        file = _file_with(*dict.fromkeys([*installed_kinds(), *own_kinds])).model_validate(fields)
    except ValidationError as error:
        raise ProfileMistakes(*islice(_explained(error.errors()), _MAX_MISTAKES)) from error
    table: _Table = file.kinds
    chosen = table.model_dump(by_alias=True).items()
    kinds = {kind: value for kind, value in chosen if not isinstance(value, bool)}
    return Profile(
        ignored=tuple(Region(region.box, region.name) for region in file.ignore),
        sensitivity=file.sensitivity,
        kinds_off=frozenset(kind for kind, value in chosen if value is False),
        sensitivity_by_kind=kinds,
        loading_limit_s=file.loading_limit_s,
        clips=ClipLengths(**dict(file.clips)),
        attach=AttachRules(file.attach.files, file.attach.folders, round(file.attach.max_mb * 1e6)),
        calibrations=tuple(
            Calibration(c.model, c.sha256, c.memory, c.frames, c.thresholds, bool(c.features))
            for c in file.calibration
        ),
    )


def nearest(word: str, valid: Iterable[str]) -> str:
    return difflib.get_close_matches(word.lower(), list(valid), n=1, cutoff=0)[0]


def _is_number(value: object) -> bool:
    return type(value) is int or (type(value) is float and not math.isnan(value))


def _as_toml(value: object) -> str:
    try:
        return _cut(json.dumps(value, ensure_ascii=False, default=str))
    except ValueError:  # Python will not write out thousands of digits
        return "too long"


def _cut(text: str) -> str:
    return text if len(text) <= _MAX_QUOTE_LENGTH else f"{text[:_MAX_QUOTE_LENGTH]}..."


def _invalid(value: object, wanted: str, closest: object = None) -> ValueError:
    hint = "" if closest is None else f" The nearest valid value is {_as_toml(closest)}."
    return ValueError(f"is {_as_toml(value)}, and must be {wanted}.{hint}")


def _as_number(value: Any) -> float | None:
    """The number in `5`, `"5s"`, `"0,5"` or `"50%"`."""
    if not isinstance(value, str):
        return value if _is_number(value) else None
    try:
        number = float(value.strip().rstrip("s%").replace(",", "."))
        return _as_number(round(number / 100, 6) if "%" in value else number)
    except ValueError:
        return None


def _within(value: Any, low: float, high: float, wanted: str) -> float:
    if _is_number(value) and low <= value <= high:
        return float(value)
    number = _as_number(value)
    raise _invalid(value, wanted, None if number is None else min(max(number, low), high))


def _number(low: float, high: float) -> PlainValidator:
    return PlainValidator(lambda value: _within(value, low, high, f"a number from {low} to {high}"))


def _sensitivity(value: Any, wanted: str = _LEVELS) -> float:
    if _is_number(value) and 10 < value <= 100:
        raise _invalid(value, f"{wanted}. For {value}%, write {value / 100:g}")
    if not isinstance(value, str) or _as_number(value) is not None:
        return _within(value, 0, 1, wanted)
    if value in SENSITIVITIES:
        return SENSITIVITIES[value]
    meant = _SYNONYMS.get(value.lower())
    raise _invalid(value, wanted, meant if meant == "normal" else nearest(value, SENSITIVITIES))


def _switch(value: Any) -> bool | float:
    if isinstance(value, bool):
        return value
    wanted = f"true, false, {_LEVELS}"
    if isinstance(value, str) and value.lower() in _SYNONYMS:
        raise _invalid(value, wanted, _SYNONYMS[value.lower()])
    if type(value) is int and value in (0, 1):  # a switch to some, and a sensitivity to others
        raise ValueError(
            f"is {value}, which could mean two things. Write {_as_toml(bool(value))} to switch "
            f"the kind {'on' if value else 'off'}, or {value}.0 for a sensitivity."
        )
    return _sensitivity(value, wanted)


def _box(value: Any) -> Box:
    if not (isinstance(value, list) and len(value) == 4 and all(map(_is_number, value))):
        raise _invalid(value, f"{_EDGES}, such as [0.8, 0.0, 1.0, 0.25]")
    if max(value) > 2:
        raise _invalid(
            value,
            f"{_EDGES}. Divide pixels by the picture's width or height, and percentages by 100",
        )
    left, top, right, bottom = (min(max(edge, 0), 1) for edge in value)
    if left >= right or top >= bottom:
        raise _invalid(value, f"{_EDGES}, with right beyond left and bottom beyond top")
    if [left, top, right, bottom] != value:
        raise _invalid(value, _EDGES, [left, top, right, bottom])
    return Box(*map(float, value))


def _format(value: Any) -> int:
    if type(value) is not int or not 1 <= value <= FORMAT:
        raise _invalid(value, "a version of the profile format", FORMAT)
    return value


def _file_name(value: Any) -> str:
    if not isinstance(value, str) or not value.strip(".") or set(value) & set("/\\\0"):
        raise _invalid(value, "the name of a file in the profile's own folder")
    return value


def _paths(value: Any) -> tuple[str, ...]:
    wanted = f"a list of up to {_MAX_PATHS} paths in single quotes, such as ['saves']"
    if not isinstance(value, list) or len(value) > _MAX_PATHS:
        raise _invalid(value, wanted, [value] if isinstance(value, str) else None)
    for path in value:
        # In double quotes, the \n of a Windows path is a line break.
        if not (isinstance(path, str) and path.strip() and printable(path) == path):
            raise _invalid(value, wanted)
    return tuple(value)


def _threshold_key(key: str) -> str:
    """The thresholds end the file, so a setting added at its end falls among them."""
    if key not in SINGLE_FRAME_KINDS and _where_it_belongs(key):
        raise ValueError(key)
    return key


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


class _Region(_Table):
    box: Annotated[Box, PlainValidator(_box)]
    name: str = ""


class _Clips(_Table):
    before_s: Annotated[float, _number(0, 60)] = ClipLengths().before_s
    after_s: Annotated[float, _number(0, 30)] = ClipLengths().after_s


class _Attach(_Table):
    files: Annotated[tuple[str, ...], PlainValidator(_paths)] = ()
    folders: Annotated[tuple[str, ...], PlainValidator(_paths)] = ()
    max_mb: Annotated[float, _number(0, 100)] = AttachRules().max_bytes / 1e6


class _Calibration(_Table):
    model: str
    sha256: str
    features: str = ""  # earlier releases named here what an `anomaly` memory was made of
    memory: Annotated[str, PlainValidator(_file_name)]
    frames: int
    thresholds: dict[
        Annotated[str, AfterValidator(_threshold_key)], Annotated[float, _number(0, 1)]
    ] = Field(default_factory=dict)


_SWITCH: Any = Annotated[bool | float, PlainValidator(_switch)], True
_Kinds = create_model("_Kinds", __base__=_Table, **dict.fromkeys(DETECTED_KINDS, _SWITCH))


class _File(_Table):
    format: Annotated[int, PlainValidator(_format)] = 1  # so a file without one always means 1
    sensitivity: Annotated[float, PlainValidator(_sensitivity)] = NORMAL_SENSITIVITY
    loading_limit_s: Annotated[float, _number(1, 86400)] = LOADING_LIMIT_S
    kinds: _Kinds = Field(default_factory=_Kinds)  # type: ignore[valid-type]
    clips: _Clips = _Clips()
    attach: _Attach = _Attach()
    ignore: list[_Region] = []
    calibration: list[_Calibration] = []


@cache
def _file_with(*own_kinds: str) -> type[_File]:
    """A studio's kind could have the name of anything in a model, so it goes by an alias."""
    fields: Any = {f"own{n}": (_SWITCH[0], Field(True, alias=k)) for n, k in enumerate(own_kinds)}
    kinds = create_model("_Kinds", __base__=_Kinds, **fields)
    return create_model("_File", __base__=_File, kinds=(kinds, Field(default_factory=kinds)))


_TABLES: dict[str, type[_Table]] = {
    name: (get_args(field.annotation) or (field.annotation,))[0]
    for name, field in _File.model_fields.items()
    if name not in ("format", "sensitivity", "loading_limit_s")
}


def _explained(errors: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    errors = list(errors)
    misplaced = {error["loc"][:-1] for error in errors if error["loc"][2:][::2] == _THRESHOLD_KEY}
    misplaced |= {error["loc"] for error in errors if _is_misplaced_switch(error)}
    for *_, key in sorted(misplaced):
        yield f"'{key}' stands under [calibration.thresholds]. {_where_it_belongs(key)}"
    errors = [error for error in errors if error["loc"][:4] not in misplaced]
    misspelled = {error["loc"][:-1] for error in errors if error["type"] == "extra_forbidden"}
    for error in errors:
        *within, key = error["loc"]
        if isinstance(key, int):
            yield f"each '{within[0]}' must be a table. Start each with [[{within[0]}]]."
        elif error["type"] == "extra_forbidden":
            yield _unknown_key(_cut(key), within)
        elif error["type"] != "missing":
            yield f"'{_cut(key)}'{_place(within)} {_wrong_value(key, error)}"
        elif tuple(within) not in misspelled:
            yield f"'{key}' is missing{_place(within)}. Add it, or delete that table."


def _is_misplaced_switch(error: Mapping[str, Any]) -> bool:
    value, (*within, key) = error["input"], error["loc"]
    is_switch = isinstance(value, bool | str) and _as_number(value) is None
    return within[2:] == ["thresholds"] and key in DETECTED_KINDS and is_switch


def _heading(table: str) -> str:
    is_list = get_args(_File.model_fields[table].annotation)
    return f"[[{table}]]" if is_list else f"[{table}]"


def _place(within: list[Any]) -> str:
    if not within:
        return ""
    return f" in {_heading(within[0])}" + (f" number {within[1] + 1}" if within[1:] else "")


def _unknown_key(key: str, within: list[Any]) -> str:
    valid = [*(_TABLES[within[0]] if within else _File).model_fields]
    valid += installed_kinds() if within == ["kinds"] else []
    text = f"'{key}' is not a key{_place(within) or ' of a profile'}."
    if advice := _where_it_belongs(key):
        return f"{text} {advice}"
    if within[:1] == ["ignore"] and key.lower() in _BOX_WORDS:
        return f"{text} Give the region as box = {_EDGES}."
    return f"{text} The nearest valid key is '{nearest(key, valid)}'."


def _where_it_belongs(key: str) -> str:
    """In TOML, a line added at the end of a file falls into its last table."""
    if key in _File.model_fields:
        return "It belongs at the top of the file, above every [table]."
    for name, table in _TABLES.items():
        if key in table.model_fields and name != "calibration":
            return f"It belongs under {_heading(name)}."
    return ""


def _wrong_value(key: str, error: Mapping[str, Any]) -> str:
    if error["type"] == "value_error":
        return str(error["ctx"]["error"])
    if key in _TABLES:
        return f"must be written as a table that starts with {_heading(key)}."
    wanted = {"string_type": "text in quotes", "int_type": "a whole number"}
    return str(_invalid(error["input"], wanted.get(error["type"], "a table")))
