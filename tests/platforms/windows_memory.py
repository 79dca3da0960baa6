"""Under Windows' Python: takes frames from both senders, and prints what it finds as JSON."""

import ctypes
import json
import subprocess
import sys
import threading
import time
import zlib
from ctypes import byref, wintypes

from glitchwatch.daemon.listener import ANY_FREE_PORT, Listener
from glitchwatch.daemon.shared_frames import _Slots, local_features
from glitchwatch.sdk import Client, protocol
from glitchwatch.system.cores import Usage
from glitchwatch.system.priority import give_way
from glitchwatch.system.shared_memory import _user_id

READ_CONTROL, KERNEL_OBJECT, DACL = 0x20000, 6, 4
kernel, security = ctypes.WinDLL("kernel32"), ctypes.WinDLL("advapi32")
listener = Listener()
address = listener.open(ANY_FREE_PORT)


def shared_frame(send=lambda: None):
    """The next that lies in a slot. `send` is called until one has come."""
    while True:
        send()
        for peer, parts in listener.receive(20):
            message = protocol.decode(parts)
            if isinstance(message, protocol.Hello):
                welcome = protocol.Welcome(message.stream_id, features=local_features())
                peer.reply(protocol.encode(welcome))
            assert not isinstance(message, protocol.MemoryFailure), message
            is_frame = isinstance(message, protocol.FrameMessage)
            if is_frame and isinstance(message.data.obj, ctypes.Array):
                return message


def open_mapping(name):
    return wintypes.HANDLE(kernel.OpenFileMappingW(READ_CONTROL, 0, f"Local\\glitchwatch-{name}"))


def opens(name):
    return bool((handle := open_mapping(name)) and kernel.CloseHandle(handle))


def access(name):
    """Each entry of its DACL."""
    handle, acl, entries = open_mapping(name), wintypes.LPVOID(), []
    wanted = None, None, byref(acl), None, byref(wintypes.LPVOID())
    assert security.GetSecurityInfo(handle, KERNEL_OBJECT, DACL, *wanted) == 0 and acl
    while security.GetAce(acl, len(entries), byref(entry := wintypes.LPVOID())):
        text = wintypes.LPWSTR()
        security.ConvertSidToStringSidW(wintypes.LPVOID(entry.value + 8), byref(text))
        entries.append([text.value, "other" if ctypes.string_at(entry, 1)[0] else "allowed"])
    kernel.CloseHandle(handle)
    return entries


def from_c(program):
    with subprocess.Popen([program, address], stdout=subprocess.DEVNULL) as game:
        frames = [shared_frame() for _ in range(5)]
        (name,) = (slots.offer.name for slots in _Slots.alive)
        seen = {"access": access(name), "opens": {"in use": opens(name)}}
        game.kill()
    seen["c"] = [zlib.crc32(frame.data) for frame in frames]
    del frames
    deadline_s = time.monotonic() + 20
    while opens(name) and time.monotonic() < deadline_s:
        list(listener.receive(20))
    seen["opens"]["after the kill"] = opens(name)
    return seen


def from_python():
    with Client(address) as client:

        def send(level):
            return client.send(bytearray([level]) * (512 * 512 * 3), width=512, height=512)

        shared_frame(lambda: send(0))
        frames = []
        for level in range(1, 6):
            while not send(level):
                list(listener.receive(20))
            while not (frame := shared_frame()).data[0]:
                pass
            frames.append(frame)
    return [level for frame in frames for level in set(frame.data)]


def priorities():
    """Of this thread once it has given way, and once it must not starve."""
    for may_starve in (True, False):
        give_way(threading.get_native_id(), may_starve)
        yield kernel.GetThreadPriority(wintypes.HANDLE(-2))


seen = {"user": _user_id(), **from_c(sys.argv[1]), "python": from_python()}
print(json.dumps({**seen, "priorities": [*priorities()], "has_idled": Usage.now().idle_s > 0}))
