"""Sets other people's text as Markdown code, where it cannot become markup, a link or a mention."""

import re


def code_span(line: str) -> str:
    fence = fence_for(line, min_length=1)
    padding = " " if len(fence) > 1 or not line else ""
    return f"{fence}{padding}{line}{padding}{fence}"


def fence_for(text: str, min_length: int = 3) -> str:
    """More backticks than the text has in a row."""
    return "`" * max([min_length, *(len(run) + 1 for run in re.findall("`+", text))])
