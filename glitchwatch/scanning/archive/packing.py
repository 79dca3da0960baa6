"""Turns our own values into bytes and back: JSON, with pixels and packets beside it.

Replies wait on the disk, where a pickle would be a program that anyone who shares --out can edit.
"""

import dataclasses
import io
import json
import sys
from collections.abc import Mapping
from enum import Enum
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from glitchwatch.core.frame import Frame
from glitchwatch.scanning.archive.worker_process import receive, send


def pack(value: object) -> bytes:
    blobs: list[bytes] = []
    text = json.dumps(_flatten(value, blobs))
    packed = io.BytesIO()
    for part in (text.encode(), *blobs):
        send(packed, part)
    return packed.getvalue()


def unpack(data: bytes) -> Any:
    parts = io.BytesIO(data)
    return _build(json.loads(receive(parts)), parts)


def _flatten(value: Any, blobs: list[bytes]) -> Any:
    """A scalar stays as it is. All else becomes a list, whose first item says what it was."""
    if isinstance(value, Frame):  # whatever a source gives, the client gets plain pixels
        value = Frame(value.rgb(), value.time_ns, value.sequence, context=value.context)
    name = f"{type(value).__module__}:{type(value).__name__}"
    match value:
        case Enum():
            return ["enum", name, value.value]
        case np.generic():
            return value.item()
        case None | int() | float() | str():
            return value
        case Path():
            return ["path", str(value)]
        case bytes():
            blobs.append(value)
            return ["bytes"]
        case np.ndarray():
            blobs.append(value.tobytes())
            return ["array", value.dtype.str, value.shape]
        case BaseModel():
            return ["record", name, value.model_dump()]
        case Mapping():
            return ["dict", {key: _flatten(item, blobs) for key, item in value.items()}]
        case tuple() if hasattr(value, "_asdict"):
            return ["object", name, _flatten(value._asdict(), blobs)]
        case tuple() | list():
            return [type(value).__name__, [_flatten(item, blobs) for item in value]]
    fields = {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.init}
    return ["object", name, _flatten(fields, blobs)]


def _build(flat: Any, parts: io.BytesIO) -> Any:
    match flat:
        case ["enum", name, value]:
            return _our_type(name)(value)
        case ["path", text]:
            return Path(text)
        case ["bytes"]:
            return receive(parts)
        case ["array", dtype, shape]:
            return np.frombuffer(bytearray(receive(parts)), dtype).reshape(shape)
        case ["record", name, fields]:
            return _our_type(name).model_validate(fields)
        case ["dict", fields]:
            return {key: _build(item, parts) for key, item in fields.items()}
        case ["tuple" | "list" as kind, items]:
            built = [_build(item, parts) for item in items]
            return tuple(built) if kind == "tuple" else built
        case ["object", name, fields]:
            return _our_type(name)(**_build(fields, parts))
    return flat


def _our_type(name: str) -> Any:
    module, _, attribute = name.partition(":")
    found: Any = getattr(sys.modules.get(module), attribute, None)
    ours = isinstance(found, type) and found.__module__.startswith("glitchwatch.")
    if not ours or not (
        dataclasses.is_dataclass(found) or issubclass(found, Enum | BaseModel | tuple)
    ):
        raise ValueError(f"{name} is not a value of glitchwatch's")
    return found
