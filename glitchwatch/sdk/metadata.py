"""The JSON bodies of messages, and the limits on them."""

import json
import math
import re
from collections.abc import Mapping
from typing import Any, NoReturn

MAX_METADATA_BYTES = 64 * 1024
MAX_METADATA_DEPTH = 16

_SURROGATE = re.compile("[\ud800-\udfff]")
_TOO_DEEP = f"the metadata is nested more than {MAX_METADATA_DEPTH} levels deep"


def dump(fields: Mapping[str, Any]) -> bytes:
    """Raises ValueError past a limit, and TypeError for a value that has no JSON form."""
    text = json.dumps(plain(fields), ensure_ascii=False, separators=(",", ":"))
    body = text.encode()
    _check_size(len(body))
    return body


def load(body: memoryview) -> dict[str, Any]:
    """Raises ValueError. Bytes that are not UTF-8 cost one character, not the whole message."""
    _check_size(body.nbytes)
    try:
        text = str(body, "utf-8", "replace") or "{}"
        fields = json.loads(text, parse_constant=_not_finite, parse_float=_finite)
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    except json.JSONDecodeError as error:
        raise ValueError(f"the metadata is not JSON: {error}") from None
    if not isinstance(fields, dict):
        raise ValueError("the metadata is not a JSON object")
    return dict(plain(fields))


def plain(value: Any, depth: int = 1) -> Any:
    """A deep copy made only of what JSON and UTF-8 can hold."""
    if isinstance(value, str):
        return _SURROGATE.sub("\ufffd", value)
    if isinstance(value, float):
        # A camera at NaN is a cause of glitches, so it must not cost the rest of the context.
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, int):
        return value
    if hasattr(value, "tolist"):  # numpy's arrays and scalars
        listed = value.tolist()
        return plain(float(listed) if type(listed) is type(value) else listed, depth)
    if depth > MAX_METADATA_DEPTH:
        raise ValueError(_TOO_DEEP)
    if isinstance(value, Mapping):
        return {plain(str(key)): plain(item, depth + 1) for key, item in value.items()}
    if hasattr(value, "__len__") and hasattr(value, "__getitem__"):  # engines' vectors too
        return [plain(item, depth + 1) for item in value]
    raise TypeError(f"a {type(value).__name__} has no JSON form; pass text or numbers")


def _check_size(size_bytes: int) -> None:
    if size_bytes > MAX_METADATA_BYTES:
        raise ValueError(f"the metadata is {size_bytes} bytes; the limit is {MAX_METADATA_BYTES}")


def _finite(text: str) -> float:
    number = float(text)
    return number if math.isfinite(number) else _not_finite(text)


def _not_finite(text: str) -> NoReturn:
    raise ValueError(f"the metadata holds {text[:20]}, which is not a finite number; send null")
