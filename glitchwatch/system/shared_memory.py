"""Makes memory that this user's other processes can open, and that ends with its last user.

It is no file in any folder, so the size of /dev/shm does not matter, and nothing can be left.
"""

import ctypes
import mmap
import os
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from glitchwatch.sdk.memory import NAME_PREFIX

if sys.platform == "win32":
    from ctypes import wintypes

    _TOKEN_QUERY, _TOKEN_USER, _PAGE_READWRITE, _ALREADY_EXISTS = 8, 1, 4, 183
    _THIS_PROCESS = _PAGING_FILE = wintypes.HANDLE(-1)
    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    _kernel.CreateFileMappingW.restype = wintypes.HANDLE
    _security = ctypes.WinDLL("advapi32", use_last_error=True)

    class _SecurityAttributes(ctypes.Structure):
        _fields_ = (
            ("length", wintypes.DWORD),
            ("descriptor", wintypes.LPVOID),
            ("is_inherited", wintypes.BOOL),
        )

    def create_memory(name: str, size_bytes: int, held: ExitStack) -> tuple[mmap.mmap, int]:
        """It can be opened by its name until `held` closes. Raises OSError."""
        whole_name = f"Local\\{NAME_PREFIX}{name}"
        descriptor = wintypes.LPVOID()
        parse = _security.ConvertStringSecurityDescriptorToSecurityDescriptorW
        _check(parse(f"D:P(A;;GA;;;{_user_id()})", 1, ctypes.byref(descriptor), None))
        held.callback(_kernel.LocalFree, descriptor)
        only_us = ctypes.byref(_SecurityAttributes(ctypes.sizeof(_SecurityAttributes), descriptor))
        create = _kernel.CreateFileMappingW
        handle = _check(create(_PAGING_FILE, only_us, _PAGE_READWRITE, 0, size_bytes, whole_name))
        held.callback(_kernel.CloseHandle, wintypes.HANDLE(handle))
        if ctypes.get_last_error() == _ALREADY_EXISTS:
            raise ctypes.WinError(_ALREADY_EXISTS)
        return mmap.mmap(-1, size_bytes, tagname=whole_name), 0

    def _user_id() -> str:
        token, text, size = wintypes.HANDLE(), wintypes.LPWSTR(), wintypes.DWORD()
        user = (wintypes.LPVOID * 32)()  # a TOKEN_USER, which starts with the address of its SID
        with ExitStack() as held:
            _check(_security.OpenProcessToken(_THIS_PROCESS, _TOKEN_QUERY, ctypes.byref(token)))
            held.callback(_kernel.CloseHandle, token)
            room = ctypes.sizeof(user), ctypes.byref(size)
            _check(_security.GetTokenInformation(token, _TOKEN_USER, user, *room))
            _check(_security.ConvertSidToStringSidW(wintypes.LPVOID(user[0]), ctypes.byref(text)))
            held.callback(_kernel.LocalFree, text)
            return str(text.value)

    def _check(result: Any) -> Any:
        if not result:
            raise ctypes.WinError(ctypes.get_last_error())
        return result

else:
    import fcntl

    # A Python that was built for old systems lacks these names and memfd_create.
    _CLOSE_ON_EXEC, _ALLOW_SEALS, _ADD_SEALS = 1, 2, 1033
    _NO_MORE_SEALS, _CANNOT_SHRINK, _CANNOT_GROW = 1, 2, 4

    def create_memory(name: str, size_bytes: int, held: ExitStack) -> tuple[mmap.mmap, int]:
        """With a descriptor, by which it can be opened until `held` closes. Raises OSError."""
        file = _create_file(NAME_PREFIX + name)
        held.callback(os.close, file)
        os.fchmod(file, 0o600)
        os.ftruncate(file, size_bytes)
        if _has_strict_accounting():  # where a page that cannot be had later is a bus error
            os.posix_fallocate(file, 0, size_bytes)
        fcntl.fcntl(file, _ADD_SEALS, _CANNOT_SHRINK | _CANNOT_GROW | _NO_MORE_SEALS)
        return mmap.mmap(file, size_bytes), file

    def _create_file(name: str) -> int:
        if not (create := getattr(ctypes.CDLL(None, use_errno=True), "memfd_create", None)):
            raise OSError("the system's C library is too old")
        file: int = create(name.encode(), _CLOSE_ON_EXEC | _ALLOW_SEALS)
        if file < 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        return file

    def _has_strict_accounting() -> bool:
        with suppress(OSError):
            return Path("/proc/sys/vm/overcommit_memory").read_text().strip() == "2"
        return False
