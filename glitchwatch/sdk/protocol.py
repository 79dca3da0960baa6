"""The messages between senders and the daemon. docs/protocol.md specifies their bytes.

A sender's DEALER socket talks to the daemon's ROUTER. The receiving side must do this:

1. Refuse a body over MAX_FRAME_BYTES before reading it, and hold few messages for each sender.
   Send no PING: hand-written ZMTP clients do not answer. `decode` each message's parts. Reply
   with `encode(reply)` without blocking; a sender may never read its replies.
2. Know a stream by `stream_id`, never by route. A sender keeps its id, numbering and clock when it
   reconnects, and a relay carries several streams on one route.
3. Answer every Hello with Welcome, or with Refusal(BUSY) at the stream limit. A Hello with a
   known id continues that stream. Senders do not wait for the answer before sending frames.
4. Answer any other message of an unknown stream (after a restart, or one given up as dead) with
   Refusal(UNKNOWN_STREAM) and discard it. The sender then repeats its Hello and current Context.
5. On ProtocolError, discard the message, count it and reply `error.refusal()`. The stream goes on.
6. Ignore Unknown, which is a later release's message, and a Welcome, Refusal or MemoryOffer.
7. If its Welcome offers shared memory: answer a MemoryRequest, and turn each SharedFrame into an
   ordinary frame before `decode`, which refuses one.

Every message has the sender's `time_ns` (any origin, perhaps negative) and a `sequence`: a frame's
own number or, on other messages, the number that the next frame will get.

- FrameMessage: a gap in `sequence` is frames that the game drew and the daemon did not get, so it
  is no hitch. The first frame seen may have any number. Times may repeat or step back: clamp them.
- Context: replaces the whole context, for every frame that follows it. Its GAME_STATE holds from
  the message's own time, whether or not a frame follows.
- Marker: an event at its own `time_ns`; it may come before the first frame, or late. With the
  key REPORT in its data, it raises an incident whose title is its name.
- Heartbeat: about every HEARTBEAT_S, whether or not frames flow. When no frames come:
  `sequence` rising means they are being dropped; otherwise status LIVE means no new picture (a
  frozen game or still screen), HIDDEN that the game is out of view, and DOWN that capture has
  failed. Only LIVE time may count as a freeze, hitch or examined. A change of status is sent
  before the next frame. A frame's capture time may be earlier than the heartbeat before it.
- Nothing at all for DEAD_AFTER_S, by the daemon's clock: the sender is dead or cut off.
- Goodbye: the stream has ended. It is lost if the daemon is too far behind when the sender closes.

Text is the sender's: it is valid Unicode, but may hold control characters and be 64 kB long.
"""

import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from enum import IntEnum, StrEnum
from typing import Any, TypeAlias, cast

from glitchwatch.sdk import metadata
from glitchwatch.sdk.jpeg import check_jpeg

VERSION = 1
DEFAULT_ADDRESS = "tcp://127.0.0.1:5757"
MAX_SIDE_PX = 16384
MAX_FRAME_BYTES = 256 * 1024 * 1024
MAX_COUNT = 2**62  # bounds times and numbers, so that the difference of two fits in 64 bits
HEARTBEAT_S = 0.25
DEAD_AFTER_S = 10.0
NO_STREAM = bytes(16)
GAME_STATE = "game_state"  # a key of the context
GAME_STATES = "playing", "loading", "menu", "cutscene", "paused"  # any other value means playing
REPORT = "glitchwatch_report"  # a key of a marker's data, whose value is a severity
REPORT_SEVERITIES = "low", "medium", "high", "critical"  # any other value means medium
MAX_REPORT_LENGTH = 2000  # characters of a report's name that are read
HDR = "hdr"  # the feature of the pixel formats 8 to 10
FEATURES = (HDR,)  # what this release's welcome names to every sender
MAX_SLOTS = 32  # of one shared memory
MAX_SLOT_BYTES = 64 * 1024 * 1024  # 4K in half floats fits

# The codes of a Refusal. A sender treats one that it does not know as BUSY.
UNKNOWN_STREAM = "unknown_stream"  # send Hello and Context again
BAD_MESSAGE = "bad_message"  # one message was discarded; carry on
BAD_VERSION = "bad_version"  # as BUSY
BUSY = "busy"  # stop sending, and try Hello again in a second or more
NOT_ALLOWED = "not_allowed"  # as BUSY: the sender's key has been removed
NO_DAEMON = "no_daemon"  # as BUSY: from a relay that cannot reach its daemon

_MAGIC = b"GLWT"
# magic, version, header length, type, reserved, stream id, sequence, time
_HEADER = struct.Struct("<4sHHH6x16sqq")
# width, height, stride, pixel format, compression, bottom-up, reserved
_PICTURE = struct.Struct("<IIIBBBx")
_TYPE = slice(8, 10)  # of the header
_PLACE = struct.Struct("<32sI")  # a shared frame's body: the memory's name, and the slot


class PixelFormat(IntEnum):
    """Channels are named from the lowest address or bit. Alpha is ignored."""

    RGB = 1
    BGR = 2
    RGBA = 3
    BGRA = 4
    RGB10A2 = 5
    BGR10A2 = 6
    RGBA16F = 7  # linear light; those above are as the screen shows them
    # These need the feature HDR.
    RGB10A2_PQ = 8
    BGR10A2_PQ = 9
    RGBA16F_SCRGB = 10

    @property
    def without_hdr(self) -> "PixelFormat":
        """The format with the same layout, which every daemon accepts."""
        return PixelFormat[self.name.partition("_")[0]]

    @property
    def bytes_per_pixel(self) -> int:
        return _BYTES_PER_PIXEL.get(self, 4)


_BYTES_PER_PIXEL = {
    PixelFormat.RGB: 3,
    PixelFormat.BGR: 3,
    PixelFormat.RGBA16F: 8,
    PixelFormat.RGBA16F_SCRGB: 8,
}


class Compression(IntEnum):
    NONE = 0
    JPEG = 1  # the frame's stride and pixel format mean nothing


class SourceStatus(StrEnum):
    LIVE = "live"  # the source works, so no frame means no new picture
    HIDDEN = "hidden"  # the game is minimised, covered or closed, and nothing is captured
    DOWN = "down"  # capture is failing, and nothing is known of the game


@dataclass(frozen=True, slots=True)
class _Message:
    stream_id: bytes  # 16 random bytes, chosen by the sender
    sequence: int = field(default=0, kw_only=True)
    time_ns: int = field(default=0, kw_only=True)


@dataclass(frozen=True, slots=True)
class Hello(_Message):
    game: str = ""
    build: str = ""
    name: str = ""  # tells people which stream this is, such as a window's title
    source: str = "engine"  # or "screen": a capture, which may show something besides the game
    sdk: str = ""  # the sender's language and version
    system: Mapping[str, Any] = field(default_factory=dict)  # "os", "gpu", "driver", if known


@dataclass(frozen=True, slots=True)
class Welcome(_Message):
    daemon: str = ""  # its version, for people
    # What the daemon accepts beyond the first release's messages and formats, as FEATURES.
    features: Sequence[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Refusal(_Message):
    code: str = BUSY
    reason: str = ""  # for people: the cause and the remedy


@dataclass(frozen=True, slots=True)
class FrameMessage(_Message):
    width: int
    height: int
    stride: int  # bytes from the start of one row to the start of the next
    pixel_format: PixelFormat
    data: bytes | memoryview = field(repr=False)  # after decode, a view of the received part
    bottom_up: bool = False
    compression: Compression = Compression.NONE


@dataclass(frozen=True, slots=True)
class Context(_Message):
    values: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Marker(_Message):
    name: str = ""
    data: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Heartbeat(_Message):
    dropped: int = 0  # frames that the sender has dropped since it started
    status: SourceStatus = SourceStatus.LIVE
    detail: str = ""  # for people: why the source is hidden or down


@dataclass(frozen=True, slots=True)
class Goodbye(_Message):
    dropped: int = 0


@dataclass(frozen=True, slots=True)
class MemoryRequest(_Message):
    """It gives up the connection's earlier memory, if there is one."""

    frame_bytes: int = 0
    slots: int = MAX_SLOTS  # the most that the sender wants


@dataclass(frozen=True, slots=True)
class MemoryOffer(_Message):
    name: str = ""  # 32 hexadecimal digits
    process: int = 0  # on Linux, the memory is this process's descriptor `file`
    file: int = 0
    slots: int = 0
    slot_bytes: int = 0


@dataclass(frozen=True, slots=True)
class MemoryFailure(_Message):
    """The connection's frames go through the socket from now on."""

    reason: str = ""  # for people
    side: str = "sender"  # which could not open the memory; or "daemon", which could not make it


@dataclass(frozen=True, slots=True)
class SharedFrame:
    """A frame whose pixels are in a slot."""

    header: bytes  # that of an ordinary frame, yet to be checked
    name: str
    slot: int
    size_bytes: int


@dataclass(frozen=True, slots=True)
class Unknown(_Message):
    """A type of message from a later release."""

    type_code: int


_MemoryMessage: TypeAlias = MemoryRequest | MemoryOffer | MemoryFailure
_JsonMessage: TypeAlias = (
    Hello | Welcome | Refusal | Context | Marker | Heartbeat | Goodbye | _MemoryMessage
)
Message: TypeAlias = _JsonMessage | FrameMessage | Unknown

_CODES: dict[type[Any], int] = {
    Hello: 1,
    Welcome: 2,
    Refusal: 3,
    FrameMessage: 4,
    Context: 5,
    Marker: 6,
    Heartbeat: 7,
    Goodbye: 8,
    MemoryRequest: 9,
    MemoryOffer: 10,
    MemoryFailure: 11,
    SharedFrame: 12,
}
_TYPES = {code: kind for kind, code in _CODES.items()}
_IN_HEADER = frozenset(item.name for item in fields(_Message))
_JSON_NAMES: dict[type, str] = {
    str: "a string",
    int: "a whole number from 0 to 2^62",
    dict: "an object",
    list: "a list of strings",
}


class ProtocolError(ValueError):
    """A message breaks the protocol. Its text says how."""

    def __init__(self, reason: str, stream_id: bytes = NO_STREAM, code: str = BAD_MESSAGE) -> None:
        super().__init__(reason)
        self.stream_id = stream_id
        self.code = code

    def refusal(self) -> Refusal:
        return Refusal(self.stream_id, self.code, str(self))


def encode(message: _JsonMessage | FrameMessage) -> list[bytes | memoryview]:
    """The header and the body. Raises ValueError for what `decode` would refuse."""
    if len(message.stream_id) != len(NO_STREAM):
        raise ValueError(f"a stream id is 16 bytes, not {len(message.stream_id)}")
    check_position(message.sequence, message.time_ns)
    if isinstance(message, FrameMessage):
        _check_frame(message)
        size = message.width, message.height, message.stride, message.pixel_format
        picture, body = _PICTURE.pack(*size, message.compression, message.bottom_up), message.data
    else:
        names = [item.name for item in fields(message) if item.name not in _IN_HEADER]
        picture, body = b"", metadata.dump({name: getattr(message, name) for name in names})
    start = _MAGIC, VERSION, _HEADER.size + len(picture), _CODES[type(message)]
    header = _HEADER.pack(*start, message.stream_id, message.sequence, message.time_ns)
    return [header + picture, body]


def frame_header(
    stream_id: bytes, sequence: int, time_ns: int, size: Sequence[int], bottom_up: bool
) -> bytes:
    """The quick way, for raw pixels whose width, height, stride and format have been checked."""
    start = _MAGIC, VERSION, _HEADER.size + _PICTURE.size, _CODES[FrameMessage]
    picture = _PICTURE.pack(*size, Compression.NONE, bottom_up)
    return _HEADER.pack(*start, stream_id, sequence, time_ns) + picture


def decode(parts: Sequence[Any]) -> Message:
    """Read one message from its parts (bytes or zmq.Frame), without the ROUTER's route."""
    header = memoryview(parts[0] if parts else b"")
    if header[: len(_MAGIC)] != _MAGIC or len(header) < _HEADER.size:
        raise ProtocolError(f"not a glitchwatch message: no {_HEADER.size}-byte GLWT header")
    _, version, length, code, stream_id, sequence, time_ns = _HEADER.unpack_from(header)
    if version != VERSION:
        reason = f"the message is in protocol {version} and this glitchwatch speaks {VERSION}"
        raise ProtocolError(f"{reason}; upgrade glitchwatch", stream_id, BAD_VERSION)
    common = {"stream_id": stream_id, "sequence": sequence, "time_ns": time_ns}
    try:
        if length != len(header):
            raise ValueError(f"the header is {len(header)} bytes but says it is {length}")
        check_position(sequence, time_ns)
        if code not in _TYPES:
            return Unknown(type_code=code, **common)
        if len(parts) < 2:
            raise ValueError("the message has a header but no body")
        kind, body = _TYPES[code], memoryview(parts[1])
        if kind is SharedFrame:
            raise ValueError("the frame is not raw pixels in a free slot of its sender's memory")
        if kind is FrameMessage:
            frame = FrameMessage(**common, **_read_picture(header, body))
            _check_frame(frame)
            return frame
        return cast(Message, kind(**common, **_read_fields(kind, metadata.load(body))))
    except ValueError as error:
        raise ProtocolError(str(error), stream_id) from None


def kind_of(parts: Sequence[bytes | memoryview]) -> type | None:
    """The type that a message claims to have. Nothing is checked."""
    return _TYPES.get(int.from_bytes(parts[0][_TYPE], "little"))


def frame_bytes(header: bytes | memoryview) -> int:
    """What a frame needs of a slot: every row, with its padding."""
    _, height, stride, *_ = _PICTURE.unpack_from(header, _HEADER.size)
    return int(stride * height)


def encode_shared(header: bytes | memoryview, name: str, slot: int) -> list[bytes | memoryview]:
    """From an ordinary frame's header."""
    return [_retyped(header, SharedFrame), _PLACE.pack(name.encode(), slot)]


def decode_shared(parts: Sequence[bytes | memoryview]) -> SharedFrame:
    try:
        compression = _PICTURE.unpack_from(parts[0], _HEADER.size)[4]
        name, slot = _PLACE.unpack_from(parts[1])
    except (struct.error, IndexError):
        raise ProtocolError("the shared frame is cut short") from None
    if compression:  # the sender could change a JPEG after it had been checked
        raise ProtocolError("a shared frame is not compressed")
    header = _retyped(parts[0], FrameMessage)
    return SharedFrame(header, name.decode("latin-1"), slot, frame_bytes(header))


def _retyped(header: bytes | memoryview, kind: type) -> bytes:
    changed = bytearray(header)
    changed[_TYPE] = _CODES[kind].to_bytes(2, "little")
    return bytes(changed)


def check_position(sequence: int, time_ns: int) -> None:
    if not 0 <= sequence < MAX_COUNT:
        raise ValueError(f"the sequence number {sequence} is not from 0 to 2^62")
    if not -MAX_COUNT < time_ns < MAX_COUNT:
        raise ValueError(f"the time {time_ns} ns is not within 2^62 of zero")


def check_picture(
    width: int, height: int, stride: int, pixel_format: PixelFormat, size_bytes: int
) -> None:
    """Raise ValueError unless `size_bytes` is such a picture. The last row need not be padded."""
    _check_sides(width, height)
    row_bytes = width * pixel_format.bytes_per_pixel
    if stride < row_bytes:
        raise ValueError(
            f"the stride is {stride}, but a row of {width} {pixel_format.name} pixels takes"
            f" {row_bytes} bytes; a stride counts bytes, not pixels"
        )
    if stride * height > MAX_FRAME_BYTES:
        raise ValueError(f"the frame is {stride * height} bytes; the limit is {MAX_FRAME_BYTES}")
    if not stride * (height - 1) + row_bytes <= size_bytes <= stride * height:
        raise ValueError(
            f"a {width}x{height} {pixel_format.name} frame with a stride of {stride} is"
            f" {stride * height} bytes, not {size_bytes}"
        )


def _check_sides(width: int, height: int) -> None:
    if not (0 < width <= MAX_SIDE_PX and 0 < height <= MAX_SIDE_PX):
        raise ValueError(f"the frame is {width}x{height}; a side is 1 to {MAX_SIDE_PX} pixels")


def _check_frame(frame: FrameMessage) -> None:
    data = memoryview(frame.data)
    if frame.compression is Compression.JPEG:
        _check_sides(frame.width, frame.height)
        check_jpeg(data, frame.width, frame.height)
    else:
        check_picture(frame.width, frame.height, frame.stride, frame.pixel_format, data.nbytes)


def _read_picture(header: memoryview, body: memoryview) -> dict[str, Any]:
    if len(header) < _HEADER.size + _PICTURE.size:
        raise ValueError(f"a frame's header is {_HEADER.size + _PICTURE.size} bytes or more")
    width, height, stride, code, compression, bottom_up = _PICTURE.unpack_from(header, _HEADER.size)
    if compression not in list(Compression):
        raise ValueError(f"compression {compression} is unknown; upgrade glitchwatch")
    if compression == Compression.JPEG:
        stride, code = 0, PixelFormat.RGB
    if code not in list(PixelFormat):
        raise ValueError(f"pixel format {code} is unknown; upgrade glitchwatch")
    return {
        "width": width,
        "height": height,
        "stride": stride,
        "pixel_format": PixelFormat(code),
        "data": body,
        "bottom_up": bottom_up != 0,
        "compression": Compression(compression),
    }


def _read_fields(kind: type[Message], body: Mapping[str, Any]) -> dict[str, Any]:
    """The fields that this release knows. One that is missing or null keeps its default."""
    defaults = kind(NO_STREAM)  # type: ignore[call-arg]
    return {
        item.name: _read_field(item.name, body[item.name], getattr(defaults, item.name))
        for item in fields(kind)
        if item.name not in _IN_HEADER and body.get(item.name) is not None
    }


def _read_field(name: str, value: Any, default: Any) -> Any:
    if isinstance(default, SourceStatus):
        # A later release's status must not pass for a working source.
        return SourceStatus(value) if value in list(SourceStatus) else SourceStatus.DOWN
    wanted = type(default)
    if wanted is int and isinstance(value, float) and value.is_integer():
        value = int(value)  # GDScript and JavaScript write every number as a float
    if (
        type(value) is not wanted
        or (wanted is int and not 0 <= value < MAX_COUNT)
        or (wanted is list and not all(isinstance(item, str) for item in value))
    ):
        raise ValueError(f'the field "{name}" must be {_JSON_NAMES[wanted]}')
    return value
