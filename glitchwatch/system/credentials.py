"""Finds passwords and tokens in other people's text: by their name, their shape or their value."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import IntEnum
from functools import lru_cache
from typing import Any

HIDDEN = "[hidden]"

Span = tuple[int, int]


class _Hide(IntEnum):
    """Which of a name's values. Games have tokens, secrets, keys and passes of their own."""

    NONE = 0
    GENERATED = 1  # key=W stays
    ALL_BUT_WORDS = 2  # pass=shadow stays
    ALL_BUT_COUNTS = 3  # secret=3 stays
    ALL = 4


# Matched against a name's words, in lower case with spaces between. The first that fits decides.
_NAMES = {
    r"^no ?(?:auth|token|password)$": _Hide.NONE,
    r"(?:pass ?(?:w(?:or)?d|phrase|code)|authorization|client ?secret|webhook ?url"
    r"|(?:api|access|account|app|auth|aes|encryption|license|private|secret|signing|stream) ?key"
    r"|(?:api|access|auth|bearer|refresh|session) ?(?:token|ticket)"
    r"|(?:admin|auth|db|ftp|login|mysql|proxy|rcon|redis|server|smtp|sv|user) ?p(?:ass|w))$": (
        _Hide.ALL
    ),
    r"(?:token|secret|cookie|credentials?|\bauth|\bjwt|\bdsn)$": _Hide.ALL_BUT_COUNTS,
    r"^pass$|^pw$|pwd$": _Hide.ALL_BUT_WORDS,
    r"password|\btoken\b|\bsecret\b|(?:key|ticket|session ?(?:id)?|\bsid|\bsig|signature)$": (
        _Hide.GENERATED
    ),
}
_STEMS = "pass|pw|secret|token|key|auth|cookie|credential|ticket|session|sid|sig|jwt|dsn|webhook"
_QUOTE = r"""\\{0,3}["'`]"""  # escaped, where JSON is inside JSON
_NAME = re.compile(
    rf"(?<![\w.-])(?<!render )(?=[\w.-]{{0,80}}?(?:{_STEMS}))(?P<name>[\w.-]{{1,120}}+)(?:"
    rf"(?P<field>{_QUOTE}\]?[ \t]*+(?:=>|[:=])[ \t]*+)"  # "name": value
    r"|(?P<equals>[ \t]++=>?[ \t]*+|=>[ \t]*+|=|%3D|>(?=[^<\n]{1,4096}</))"  # or <name>value</name>
    r"|(?P<colon>[ \t]*+:(?![:\\]|//)[ \t]*+)"
    rf"|(?P<space>{_QUOTE},?[ \t]*+(?={_QUOTE})|[ \t]++(?:(?:is|was)[ \t]++)?))",
    re.IGNORECASE,
)
_QUOTED = re.compile(rf"({_QUOTE})(?P<value>(?:(?!\1)(?:\\.|.))*+)")
_BARE = re.compile(r"(?P<value>\S*[^\s\"'`,;)\]}])")
_UP_TO = {
    "line": re.compile(r"(?P<value>[^\r\n\"']*[^\s\"'])"),
    "field": re.compile(r"(?P<value>[^\s,{}\[\]]+)"),
    "query": re.compile(r"(?P<value>[^\s&\"']+)"),
    "tag": re.compile(r"(?P<value>[^<\n]+)"),
}
_COUNT = re.compile(r"\W*(?:\d{1,4}(?:[./]\d{1,4})?|true|false|null|none|nil|yes|no|on|off)?\W*")
_WORD = re.compile(r"\W*(?:[A-Z]?[a-z]{1,13}|[A-Z]{1,8}|(?:[A-Z][a-z]{2,13}){2,3})\W*")
_MIXED = re.compile(r"(?=.*\d)(?=.*[A-Za-z]).{6}")
_GENERATED = re.compile(r"(?=[A-Za-z]{0,64}\d)[A-Za-z\d]{16}|[\da-f]{8}(?:-[\da-f]{4}){3}", re.I)
_SHAPES = [
    re.compile(shape)
    for shape in (
        r"\b(?:Bearer|BEARER)(?: +|%20)(?!(?:of|is|was|has|and|auth\w*|tokens?)\b(?![-_.]\w))"
        r"(?P<value>[\w.~+/=%-]+)",
        r"\bbearer +(?P<value>(?=[a-z]*[\dA-Z_-])[\w.~+/=%-]{6,})",
        r"://(?P<value>[^\s/:@]*+:[^\s/]{1,256}|[\w-]{16,256})@",
        r"(?<!\S)(?:-u|--user)[ =][^\s:]+:(?P<value>\S+)",
        r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----\s*(?P<value>.+?)\s*(?:-----END|\Z)",
        r"hooks\.slack\.com/\w+/(?P<value>[\w/-]+)",
        r"discord(?:app)?\.com/api/(?:v\d+/)?webhooks/(?P<value>[\w/-]+)",
        r"webhook\.office\.com/(?P<value>[\w/@-]+)",
        # A JSON web token, then the prefixes that services give to theirs.
        r"(?<![\w-])(?P<value>eyJ[\w-]{8,}+\.[\w.-]{8,}|(?:AKIA|ASIA)[A-Z\d]{16}"
        r"|(?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|AIza|ATATT|[sr]k_live_|sk-|hf_|npm_)"
        r"(?=[\w=-]{0,64}\d)[\w=-]{20,})",
    )
]
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")  # which could part a name from its value
_MIN_KNOWN_LENGTH = 6  # anything shorter would turn up in ordinary text


def hide(text: str, known: Iterable[str] = ()) -> str:
    """Only the values go, so that the line can still be read."""
    given = text
    text, kept, position = _COLOUR_CODE.sub("", text), [], 0
    for start, end in sorted([*_named(text), *_shaped(text), *_occurrences(text, known)]):
        if start >= position:
            kept += [text[position:start], HIDDEN]
        position = max(position, end)
    return "".join([*kept, text[position:]]) if kept else given


def hide_in_json(value: Any, hide_text: Callable[[str], str], name: str = "") -> Any:
    """A key, or a flag before it in a list, can show that a value is a credential."""
    if isinstance(value, dict):
        return {hide_text(key): hide_in_json(item, hide_text, key) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [
            HIDDEN if _is_flag_value(before, item) else hide_in_json(item, hide_text, name)
            for before, item in zip([None, *value], value, strict=False)
        ]
    if isinstance(value, str | int) and _is_credential(name, value):
        return HIDDEN
    return hide_text(value) if isinstance(value, str) else value


def known_values(variables: Iterable[tuple[str, str]], arguments: Sequence[str]) -> list[str]:
    """Those of an environment and a command line. A game may repeat one without its name."""
    values = [
        value.strip()
        for name, value in variables
        if _hides(rule := _rule(name), value)
        and (rule is _Hide.ALL or not (_WORD.fullmatch(value) or re.match(r"/|\w:[\\/]", value)))
    ]
    for before, word in zip(["", *arguments], arguments, strict=False):
        values += [word] * _is_flag_value(before, word)
        flag, _, value = word.partition("=")
        values += [value] * _is_flag_value(flag, value)  # whole, though it has spaces
        values += [word[start:end] for start, end in (*_named(word), *_shaped(word))]
    return [value for value in dict.fromkeys(values) if len(value) >= _MIN_KNOWN_LENGTH]


def _is_credential(name: str, value: str | int) -> bool:
    return not isinstance(value, bool) and _hides(_rule(name), str(value))


def _is_flag_value(flag: object, value: object) -> bool:
    if not (isinstance(flag, str) and re.fullmatch(r"[-+/][\w.-]+", flag)):
        return False
    return (
        isinstance(value, str) and not value.startswith(("-", "+")) and _is_credential(flag, value)
    )


@lru_cache(1024)
def _rule(name: str) -> _Hide:
    words = " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)).lower()
    return next((rule for names, rule in _NAMES.items() if re.search(names, words)), _Hide.NONE)


def _hides(rule: _Hide, value: str) -> bool:
    if rule <= _Hide.GENERATED:
        return rule is _Hide.GENERATED and bool(_GENERATED.search(value))
    if rule is _Hide.ALL:
        return bool(value)
    is_word = rule is _Hide.ALL_BUT_WORDS and _WORD.fullmatch(value)
    return not (is_word or _COUNT.fullmatch(value.lower()))


def _named(text: str) -> Iterator[Span]:
    position = 0
    while name := _NAME.search(text, position):
        position = name.end()
        rule = _rule(name["name"])
        if rule and (value := _value(text, name)) and _is_setting(text, name, rule, value["value"]):
            yield value.span("value")
            position = value.end()


def _value(text: str, name: re.Match[str]) -> re.Match[str] | None:
    if text.startswith(HIDDEN, name.end()):
        return None
    if name["field"]:
        bare = _UP_TO["field"]
    elif name["equals"] == ">":
        bare = _UP_TO["tag"]
    elif text.endswith(("?", "&"), 0, name.start()):
        bare = _UP_TO["query"]
    elif not name["space"] and re.search(r"authorization$|^(?:set-)?cookie$", name["name"], re.I):
        bare = _UP_TO["line"]  # a header's value has several words
    elif name["colon"] and _rule(name["name"]) is _Hide.ALL:
        bare = _UP_TO["line"]  # and a password may
    else:
        bare = _BARE
    return _QUOTED.match(text, name.end()) or bare.match(text, name.end())


def _is_setting(text: str, name: re.Match[str], rule: _Hide, value: str) -> bool:
    """A space or a colon after such a word is more often a sentence than a setting."""
    is_flag = name["name"].startswith("-") or text.endswith("+", 0, name.start())
    if name["space"] and is_flag:
        return not value.startswith(("-", "+")) and _hides(rule, value)
    if name["space"]:
        is_likely = rule >= _Hide.ALL_BUT_COUNTS and _MIXED.match(value) and "=" not in value
        return bool(is_likely or _hides(_Hide.GENERATED, value))
    if name["colon"] and rule is _Hide.ALL_BUT_COUNTS and "cookie" not in name["name"].lower():
        rule = _Hide.ALL_BUT_WORDS
    return _hides(rule, value)


def _shaped(text: str) -> Iterator[Span]:
    return (match.span("value") for shape in _SHAPES for match in shape.finditer(text))


def _occurrences(text: str, values: Iterable[str]) -> Iterator[Span]:
    for value in values:
        if value and value in text:
            yield from (match.span() for match in re.finditer(re.escape(value), text))
