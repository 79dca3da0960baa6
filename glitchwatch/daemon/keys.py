"""The folder of keys that lets test rigs send to a daemon. docs/formats.md describes its files."""

import json
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

import zmq
from zmq.utils import z85

from glitchwatch.core.errors import GlitchwatchError
from glitchwatch.sdk.dialer import RigKey, public_key
from glitchwatch.system.atomic import write_atomically

FORMAT = 1

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}")
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|com\d|lpt\d", re.IGNORECASE)
_KEY = re.compile(r"[0-9a-f]{64}")
_MAX_FILE_BYTES = 4096
_IGNORE_ALL = "*\n"
_ROLES = {
    "daemon": "the daemon's secret key",
    "rig": "a rig's key file",
    "allowed": "a rig's public key",
}


class KeyFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.daemon_file = path / "daemon.key"
        self._allowed = path / "allowed"

    def rig_file(self, rig: str) -> Path:
        return self.path / "rigs" / f"{rig}.key"

    def rigs(self) -> list[str]:
        return sorted(path.stem for path in self._allowed.glob("*.pub"))

    def daemon_secret(self) -> bytes:
        if not self.daemon_file.exists():
            raise GlitchwatchError(
                f"{self.path} is not a folder of keys: it has no {self.daemon_file.name}."
                " Check the path, or make one with `glitchwatch keys add RIG`."
            )
        return _read(self.daemon_file, "daemon", "secret")[0]

    def allowed(self, warn_once: Callable[[str], None]) -> dict[bytes, str]:
        """Each allowed public key's rig. An unreadable file allows nobody, and spoils no other."""
        rigs = {}
        for rig in self.rigs():
            try:
                rigs[_read(self._public_file(rig), "allowed", "public")[0]] = rig
            except GlitchwatchError as error:
                warn_once(str(error))
        return rigs

    def add(self, rigs: Sequence[str]) -> None:
        """Makes the daemon's key too, the first time. If one name is refused, nothing is made."""
        try:
            self._check_new(rigs)
            self._make(rigs)
        except OSError as error:
            raise GlitchwatchError(
                f"Keys cannot be made in {self.path}: {error.strerror}."
                " Give --keys a folder that you can write to."
            ) from error

    def _make(self, rigs: Sequence[str]) -> None:
        if not self.daemon_file.exists():
            self._start()
        daemon_public = public_key(self.daemon_secret())
        for rig in rigs:
            secret = _new_secret()
            _write_secret(self.rig_file(rig), _dump("rig", secret=secret, daemon=daemon_public))
            write_atomically(self._public_file(rig), _dump("allowed", public=public_key(secret)))

    def remove(self, rigs: Sequence[str]) -> None:
        self.daemon_secret()
        known = {*self.rigs(), *(path.stem for path in self.path.glob("rigs/*.key"))}
        if unknown := [rig for rig in rigs if rig not in known]:
            raise GlitchwatchError(
                f"{self.path} has no rig called '{unknown[0]}', so none was removed."
                f" It has: {', '.join(sorted(known)) or 'none'}."
            )
        for rig in rigs:
            self._public_file(rig).unlink(missing_ok=True)
            self.rig_file(rig).unlink(missing_ok=True)

    def _public_file(self, rig: str) -> Path:
        return self._allowed / f"{rig}.pub"

    def _check_new(self, rigs: Sequence[str]) -> None:
        taken = {rig.lower() for rig in self.rigs()}  # Windows would take Rig and rig for one file
        for rig in rigs:
            if not _NAME.fullmatch(rig) or _WINDOWS_DEVICE.fullmatch(rig):
                raise GlitchwatchError(
                    f"'{rig}' cannot name a rig. Use up to 40 letters, digits, - and _, like rig-1."
                )
            if sum(rig.lower() == other.lower() for other in rigs) > 1:
                raise GlitchwatchError(f"'{rig}' is named twice. Give each rig its own name.")
            if rig.lower() in taken or self.rig_file(rig).exists():
                raise GlitchwatchError(
                    f"'{rig}' already has a key, so none was made. To replace it, first run"
                    f" `glitchwatch keys remove {rig}`."
                )

    def _start(self) -> None:
        if self.rigs():
            raise GlitchwatchError(
                f"{self.daemon_file} is missing, and a new one would lock out the rigs that were"
                " made for it. Put it back, or start again in another folder."
            )
        if self.path.exists() and not self._is_unused():
            raise GlitchwatchError(
                f"{self.path} is in use for something else, so secret keys are not put in it."
                " Give --keys a new or empty folder."
            )
        self.path.mkdir(0o700, parents=True, exist_ok=True)
        self.path.chmod(0o700)
        (self.path / ".gitignore").write_text(_IGNORE_ALL)
        _write_secret(self.daemon_file, _dump("daemon", secret=_new_secret()))

    def _is_unused(self) -> bool:
        """Empty, or with only what an earlier set of keys left."""
        return self.path.is_dir() and all(
            path.read_bytes().strip() == _IGNORE_ALL.encode().strip()
            if path.name == ".gitignore"
            else path.name in ("allowed", "rigs")
            for path in self.path.iterdir()
        )


def read_rig_key(path: Path) -> RigKey:
    return RigKey(*_read(path, "rig", "secret", "daemon"))


def permission_warning(path: Path) -> str | None:
    """A warning, if a secret file is open to other users. Windows does not show that in a mode."""
    if os.name == "posix" and path.stat().st_mode & 0o077:
        return f"Other users of this machine can open {path}. Run `chmod 600` on it."
    return None


def _new_secret() -> bytes:
    return bytes(z85.decode(zmq.curve_keypair()[1]))


def _dump(role: str, **keys: bytes) -> bytes:
    fields = {"format": FORMAT, "role": role} | {name: key.hex() for name, key in keys.items()}
    return json.dumps(fields, indent=2).encode() + b"\n"


def _write_secret(path: Path, data: bytes) -> None:
    """Private from its first moment, and never over an existing file."""
    path.parent.mkdir(0o700, exist_ok=True)
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(descriptor)
    except BaseException:
        path.unlink()
        raise


def _read(path: Path, role: str, *names: str) -> list[bytes]:
    """No error quotes the file, since it may hold a secret."""
    remedy = "Copy it again, or make a new one with `glitchwatch keys add`."
    damaged = GlitchwatchError(f"{path} is not {_ROLES[role]}, or is damaged. {remedy}")
    try:
        with path.open("rb") as file:
            fields = json.loads(file.read(_MAX_FILE_BYTES))
    except OSError as error:
        raise GlitchwatchError(
            f"{path} cannot be read: {error.strerror}. It should be {_ROLES[role]},"
            " made by `glitchwatch keys add`."
        ) from None
    except (ValueError, RecursionError):
        raise damaged from None
    if not isinstance(fields, dict) or type(version := fields.get("format")) is not int:
        raise damaged
    if version > FORMAT:
        raise GlitchwatchError(
            f"{path} is in format {version}, and this glitchwatch reads {FORMAT}."
            " Upgrade glitchwatch."
        )
    if (found := str(fields.get("role"))) != role and found in _ROLES:
        raise GlitchwatchError(f"{path} is {_ROLES[found]}. Give {_ROLES[role]} instead.")
    if found != role or not all(_KEY.fullmatch(str(fields.get(name))) for name in names):
        raise damaged
    return [bytes.fromhex(str(fields[name])) for name in names]
