"""What makes two crashes the same: how the game ended, and the error that it logged last."""

import re

from glitchwatch.store.record import CrashRecord

_LINES_READ = 12
_LINES_KEPT = 3
_MAX_LINE_LENGTH = 400  # characters

_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_FATAL = re.compile(
    r"fatal|assert|panic|exception|abort|segmentation|access violation|terminate called"
    r"|what\(\)|unhandled|sanitizer|(?-i:\wError\b)|device (?:lost|removed|hung)|out of memory",
    re.I,
)
_ERROR = re.compile(r"\b(?:error|failed|cannot|can't|could not|couldn't|unable to)\b", re.I)
_NEXT_LOG = re.compile(r"^--- .+ ---$", re.M)  # between a game's output and its log file
_STACK_FRAME = re.compile(r'(?:#\d+\s|at \S+ ?\(|File ".*", line \d|\[Callstack\]|\[\d+\] \S+\()')
_DATE = re.compile(
    r"\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec|AM|PM)\b"
)
_FOLDERS = re.compile(r"(?:\b[A-Za-z]:)?(?:[\w.~-]*[/\\])+")
_NUMBER = re.compile(r"0x[0-9a-f]+|\b(?=[a-f-]*\d)[0-9a-f-]{6,}\b|\d+", re.I)


def fatal_lines(crash: CrashRecord) -> list[str]:
    """The line that names the failure, if any: what else a game logged says nothing of it."""
    logs = [_prose(_lines(log))[-_LINES_READ:] for log in _NEXT_LOG.split(crash.log)]
    fatal = [line for log in logs for line in log if _FATAL.search(line)]
    if not fatal and crash.cause == "exit":  # it chose to end, and may have just said why
        fatal = [line for log in logs for line in log[-1:] if _ERROR.search(line)]
    return fatal[-1:]


def crash_key(crash: CrashRecord) -> str:
    """Equal for crashes of one bug, whatever their times, addresses, folders and line numbers."""
    lines, fatal = _lines(crash.log), fatal_lines(crash)
    stack = [line for line in lines if _STACK_FRAME.match(line)]
    if not any(map(_STACK_FRAME.match, lines[-_LINES_READ:])):
        stack = []
    # Python prints the innermost call last, and others print it first.
    inner = stack[-_LINES_KEPT:] if stack and stack[0].startswith("File") else stack[:_LINES_KEPT]
    ending = f"{crash.cause} {crash.signal if crash.signal is not None else crash.exit_status}"
    return "\n".join(["hang" if crash.cause == "hang" else ending, *map(_plain, fatal + inner)])


def _lines(log: str) -> list[str]:
    lines = (_COLOUR_CODE.sub("", line).strip()[:_MAX_LINE_LENGTH] for line in log.splitlines())
    return [line for line in lines if line]


def _prose(lines: list[str]) -> list[str]:
    return [line for line in lines if not _STACK_FRAME.match(line)]


def _plain(line: str) -> str:
    line = _NUMBER.sub(" ", _FOLDERS.sub("", _DATE.sub("", line)))
    return " ".join(re.findall(r"\w+", line.lower()))
