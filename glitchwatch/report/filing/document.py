"""A small document, spelled as Markdown or as Jira's ADF.

A plain string is our own wording. Anyone else's text is `Quoted` or a `Listing`, and is always set
as code, where it cannot become markup, a link or a mention.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias
from urllib.parse import quote

from glitchwatch.core.text import printable
from glitchwatch.store.markdown import code_span, fence_for


@dataclass(frozen=True, slots=True)
class Quoted:
    text: str


@dataclass(frozen=True, slots=True)
class Link:
    text: str
    address: str


Span: TypeAlias = str | Quoted | Link
Line: TypeAlias = Sequence[Span]


@dataclass(frozen=True, slots=True)
class Heading:
    text: str


@dataclass(frozen=True, slots=True)
class Paragraph:
    spans: Line


@dataclass(frozen=True, slots=True)
class Bullets:
    items: Sequence[Line]


@dataclass(frozen=True, slots=True)
class Listing:
    text: str


Block: TypeAlias = Heading | Paragraph | Bullets | Listing
Document: TypeAlias = Sequence[Block]


def shortened(text: str, most: int) -> str:
    """One printable line, of at most so many UTF-16 units, which is how trackers count."""
    units = _printable(text[: most + 1]).encode("utf-16-le")
    if len(units) <= 2 * most:
        return units.decode("utf-16-le")
    return units[: 2 * (most - 3)].decode("utf-16-le", "ignore") + "..."


def _printable(text: str) -> str:
    return text if text.isprintable() else printable(text)  # which looks at each character


def without_mentions(text: str) -> str:
    """For a title or a chat line, where there is no code: a zero-width space undoes a mention."""
    return text.replace("@", "@\u200b")


def markdown(document: Document) -> str:
    return "\n\n".join(map(_markdown_block, document)) + "\n"


def _markdown_block(block: Block) -> str:
    match block:
        case Heading(text):
            return f"### {text}"
        case Paragraph(spans):
            return _markdown_line(spans)
        case Bullets(items):
            return "\n".join(f"- {_markdown_line(item)}" for item in items)
        case Listing(text):
            # Indented by a space, which is not shown, so that no line of it passes for our mark.
            fence = fence_for(text)
            return "\n".join(f" {line}" for line in (fence, *_lines(text), fence))


def _markdown_line(spans: Line) -> str:
    return "".join(map(_markdown_span, spans))


def _markdown_span(span: Span) -> str:
    match span:
        case Quoted(text):
            return code_span(_printable(text))
        case Link(text, address):
            return f"[{_markdown_span(Quoted(text))}]({quote(address, safe=':/%?=&')})"
    return span


def _lines(text: str) -> list[str]:
    return [_printable(line.expandtabs(4)) for line in re.split(r"\r\n|\r|\n", text.rstrip())]


def adf(document: Document) -> dict[str, Any]:
    return {"type": "doc", "version": 1, "content": list(map(_adf_block, document))}


def _adf_block(block: Block) -> dict[str, Any]:
    match block:
        case Heading(text):
            return {"type": "heading", "attrs": {"level": 3}, "content": [_adf_span(text)]}
        case Paragraph(spans):
            return {"type": "paragraph", "content": [_adf_span(span) for span in spans if span]}
        case Bullets(items):
            content = [{"type": "listItem", "content": [_adf_block(Paragraph(i))]} for i in items]
            return {"type": "bulletList", "content": content}
        case Listing(text):
            return {"type": "codeBlock", "content": [_adf_span("\n".join(_lines(text)))]}


def _adf_span(span: Span) -> dict[str, Any]:
    match span:
        case Quoted(text):
            return _adf_span(_printable(text)) | {"marks": [{"type": "code"}]}
        case Link(text, address):
            return _adf_span(text) | {"marks": [{"type": "link", "attrs": {"href": address}}]}
    return {"type": "text", "text": span or " "}  # Jira refuses an empty one
