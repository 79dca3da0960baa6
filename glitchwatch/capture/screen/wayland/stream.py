"""Receives a PipeWire video stream, on PipeWire's own thread, and keeps its newest picture."""

import ctypes
import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

from glitchwatch.capture.screen.wayland import libpipewire as pw
from glitchwatch.capture.screen.wayland import params
from glitchwatch.capture.screen.wayland.picture import Damaged, Picture, VideoFormat, read_picture
from glitchwatch.core.errors import GlitchwatchError, explain

# Should the share go, the session manager must not put a webcam in its place.
_PROPERTIES = b"media.type=Video media.category=Capture media.role=Screen node.dont-fallback=true"
_FLAGS = pw.AUTOCONNECT | pw.DONT_RECONNECT


class VideoStream:
    """Any thread may read its attributes."""

    def __init__(self, remote: int, node: int, max_fps: float) -> None:
        """It takes over the file descriptor `remote`."""
        self.picture: Picture | None = None  # while streaming, what the screen shows now
        self.is_streaming = False
        self.damage: str | None = None  # why the newest picture is missing
        self.ending: str | None = None  # why there will be no more
        self._library = pw.load()
        self._format: VideoFormat | None = None
        self._hook = pw.Hook()
        self._events = pw.StreamEvents(
            state_changed=pw.StateChanged(self._guarded(self._on_state)),
            param_changed=pw.ParamChanged(self._guarded(self._on_param)),
            process=pw.Process(self._guarded(self._on_buffers)),
        )
        with ExitStack() as stack:
            stack.callback(os.close, remote)
            self._connect(stack, remote, node, max_fps)
            self._stack = stack.pop_all()

    def close(self) -> None:
        self._stack.close()
        self.is_streaming, self.picture = False, None

    def _connect(self, stack: ExitStack, remote: int, node: int, max_fps: float) -> None:
        library = self._library
        loop = _checked(library.pw_thread_loop_new(b"glitchwatch", None))
        stack.callback(library.pw_thread_loop_destroy, loop)
        context = _checked(library.pw_context_new(library.pw_thread_loop_get_loop(loop), None, 0))
        stack.callback(library.pw_context_destroy, context)
        core = _checked(library.pw_context_connect_fd(context, os.dup(remote), None, 0))
        properties = library.pw_properties_new_string(_PROPERTIES)
        self._stream = _checked(library.pw_stream_new(core, b"glitchwatch", properties))
        stack.callback(library.pw_stream_destroy, self._stream)
        library.pw_stream_add_listener(self._stream, self._hook, ctypes.byref(self._events), None)
        offers = _array(params.offers(max_fps))
        _checked(library.pw_stream_connect(self._stream, pw.INPUT, node, _FLAGS, *offers) >= 0)
        _checked(library.pw_thread_loop_start(loop) >= 0)
        stack.callback(library.pw_thread_loop_stop, loop)

    def _guarded(self, callback: Callable[..., None]) -> Callable[..., None]:
        def guarded(_: object, *arguments: object) -> None:
            try:
                callback(*arguments)
            except Exception as error:  # noqa: BLE001 - the thread's boundary
                self.ending, self.picture = explain(error), None

        return guarded

    def _on_state(self, _: int, state: int, error: bytes | None) -> None:
        self.is_streaming = state == pw.STREAMING
        if state in (pw.ERROR, pw.UNCONNECTED):
            said = f": {error.decode(errors='replace')}" if error else ""
            self.ending = self.ending or f"PipeWire has closed the stream{said}"
        if not self.is_streaming:
            self.picture = self.damage = None

    def _on_param(self, which: int, pod: int | None) -> None:
        if which != params.FORMAT:
            return
        self._format = self.picture = None
        if pod:
            size_bytes = 8 + ctypes.c_uint32.from_address(pod).value
            self._format = params.read_format(ctypes.string_at(pod, size_bytes))
            self._library.pw_stream_update_params(self._stream, *_array(params.buffer_wishes()))

    def _on_buffers(self) -> None:
        with ExitStack() as stack:
            waiting = []
            while held := self._library.pw_stream_dequeue_buffer(self._stream):
                stack.callback(self._library.pw_stream_queue_buffer, self._stream, held)
                waiting.append(held.contents.contents)
            if self._format and not self.ending:
                self._keep_newest(waiting, self._format)

    def _keep_newest(self, buffers: Sequence[pw.Buffer], video: VideoFormat) -> None:
        try:
            pictures = (read_picture(buffer, video) for buffer in reversed(buffers))
            if picture := next(filter(None, pictures), None):
                self.picture, self.damage = picture, None
        except Damaged as damage:
            self.picture, self.damage = None, str(damage)


def _array(pods: Sequence[bytes]) -> tuple[Any, int]:
    return (ctypes.c_char_p * len(pods))(*pods), len(pods)


def _checked(result: int | None) -> int:
    if not result:
        raise GlitchwatchError(
            "PipeWire's library cannot open the stream. Install the whole of PipeWire, with its"
            " modules, and run `glitchwatch doctor`."
        )
    return result
