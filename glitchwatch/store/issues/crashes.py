"""What makes two crashes the same: how the game ended, and its last words."""

import re

from glitchwatch.store.record import CrashRecord

_LINES_READ = 12
_LINES_KEPT = 3
_LONGEST_LINE = 400  # characters

_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_FATAL = re.compile(
    r"fatal|assert|panic|exception|abort|segmentation|access violation|terminate called"
    r"|what\(\)|unhandled|sanitizer|\wError\b|device (?:lost|removed|hung)|out of memory",
    re.I,
)
_STACK_FRAME = re.compile(r'(?:#\d+\s|at \S+ ?\(|File ".*", line \d|\[Callstack\]|\[\d+\] \S+\()')
_DATE = re.compile(
    r"\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec|AM|PM)\b"
)
_FOLDERS = re.compile(r"(?:\b[A-Za-z]:)?(?:[\w.~-]*[/\\])+")
_NUMBER = re.compile(r"0x[0-9a-f]+|\b(?=[a-f-]*\d)[0-9a-f-]{6,}\b|\d+", re.I)


def telling_lines(log: str) -> list[str]:
    """The last lines that speak of a failure, or else the last line of all."""
    lines = _lines(log)
    fatal = [line for line in _prose(lines)[-_LINES_READ:] if _FATAL.search(line)]
    return fatal[-1:] or _prose(lines)[-1:]


def crash_key(crash: CrashRecord) -> str:
    """Equal for crashes of one bug, whatever their times, addresses, folders and line numbers."""
    lines = _lines(crash.log)
    telling = telling_lines(crash.log)
    if not any(map(_FATAL.search, telling)):
        telling = []  # the last thing that a game happened to log says nothing of its death
    stack = [line for line in lines if _STACK_FRAME.match(line)]
    if not any(map(_STACK_FRAME.match, lines[-_LINES_READ:])):
        stack = []
    # Python prints the innermost call last, and others print it first.
    inner = stack[-_LINES_KEPT:] if stack and stack[0].startswith("File") else stack[:_LINES_KEPT]
    ending = f"{crash.cause} {crash.signal if crash.signal is not None else crash.exit_status}"
    return "\n".join(["hang" if crash.cause == "hang" else ending, *map(_plain, telling + inner)])


def _lines(log: str) -> list[str]:
    lines = (_COLOUR_CODE.sub("", line).strip()[:_LONGEST_LINE] for line in log.splitlines())
    return [line for line in lines if line]


def _prose(lines: list[str]) -> list[str]:
    return [line for line in lines if not _STACK_FRAME.match(line)]


def _plain(line: str) -> str:
    line = _NUMBER.sub(" ", _FOLDERS.sub("", _DATE.sub("", line)))
    return " ".join(re.findall(r"\w+", line.lower()))
