"""The part of libpipewire's C interface that reading a video stream needs."""

import ctypes
from ctypes import (
    CFUNCTYPE,
    POINTER,
    Structure,
    c_char_p,
    c_int,
    c_int32,
    c_int64,
    c_size_t,
    c_uint32,
    c_void_p,
)
from functools import cache

from glitchwatch.core.errors import GlitchwatchError

LIBRARY = "libpipewire-0.3.so.0"  # PipeWire 1 keeps this name

ERROR, UNCONNECTED, CONNECTING, PAUSED, STREAMING = range(-1, 4)
INPUT = 0
AUTOCONNECT, DONT_RECONNECT = 1, 1 << 7
MEM_PTR, MEM_FD = 1, 2
META_HEADER, META_CROP, META_TRANSFORM = 1, 2, 8
CHUNK_CORRUPTED, HEADER_CORRUPTED = 1, 2


class Chunk(Structure):
    _fields_ = ("offset", c_uint32), ("size", c_uint32), ("stride", c_int32), ("flags", c_int32)


class Data(Structure):
    _fields_ = (
        ("type", c_uint32),
        ("flags", c_uint32),
        ("fd", c_int64),
        ("mapoffset", c_uint32),
        ("maxsize", c_uint32),
        ("data", c_void_p),
        ("chunk", POINTER(Chunk)),
    )


class Meta(Structure):
    _fields_ = ("type", c_uint32), ("size", c_uint32), ("data", c_void_p)


class Buffer(Structure):
    _fields_ = (
        ("n_metas", c_uint32),
        ("n_datas", c_uint32),
        ("metas", POINTER(Meta)),
        ("datas", POINTER(Data)),
    )


StateChanged = CFUNCTYPE(None, c_void_p, c_int, c_int, c_char_p)
ParamChanged = CFUNCTYPE(None, c_void_p, c_uint32, c_void_p)
Process = CFUNCTYPE(None, c_void_p)
Hook = c_void_p * 6


class StreamEvents(Structure):
    """Version 0."""

    _fields_ = (
        ("version", c_uint32),
        ("destroy", c_void_p),
        ("state_changed", StateChanged),
        ("control_info", c_void_p),
        ("io_changed", c_void_p),
        ("param_changed", ParamChanged),
        ("add_buffer", c_void_p),
        ("remove_buffer", c_void_p),
        ("process", Process),
        ("drained", c_void_p),
    )


_P = c_void_p
_FUNCTIONS = {  # the result, then the arguments
    "pw_init": (None, _P, _P),
    "pw_get_library_version": (c_char_p,),
    "pw_thread_loop_new": (_P, c_char_p, _P),
    "pw_thread_loop_get_loop": (_P, _P),
    "pw_thread_loop_start": (c_int, _P),
    "pw_thread_loop_stop": (None, _P),
    "pw_thread_loop_destroy": (None, _P),
    "pw_context_new": (_P, _P, _P, c_size_t),
    "pw_context_connect_fd": (_P, _P, c_int, _P, c_size_t),
    "pw_context_destroy": (None, _P),
    "pw_properties_new_string": (_P, c_char_p),
    "pw_stream_new": (_P, _P, c_char_p, _P),
    "pw_stream_add_listener": (None, _P, _P, _P, _P),
    "pw_stream_connect": (c_int, _P, c_int, c_uint32, c_int, _P, c_uint32),
    "pw_stream_update_params": (c_int, _P, _P, c_uint32),
    "pw_stream_dequeue_buffer": (POINTER(POINTER(Buffer)), _P),  # a pw_buffer starts with this
    "pw_stream_queue_buffer": (c_int, _P, _P),
    "pw_stream_destroy": (None, _P),
}


@cache
def load() -> ctypes.CDLL:
    try:
        library = ctypes.CDLL(LIBRARY)
        for name, (result, *arguments) in _FUNCTIONS.items():
            function = getattr(library, name)
            function.restype, function.argtypes = result, arguments
    except (OSError, AttributeError):
        raise GlitchwatchError(f"PipeWire's library, {LIBRARY}, is not installed") from None
    library.pw_init(None, None)
    return library


def version() -> str:
    return str(load().pw_get_library_version().decode())
