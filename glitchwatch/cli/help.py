"""Makes --help show what to type after a flag, where Typer would show a Python type."""

from typing import Any

from typer.core import TyperArgument, TyperOption

_PLACEHOLDERS = {bool: "", int: "N", float: "NUMBER", str: "TEXT"}


def hide_python_types() -> None:
    """Typer has no setting for this, and makes --help itself, so its classes are changed."""
    for parameter in (TyperArgument, TyperOption):
        parameter.display_type = _placeholder  # type: ignore[method-assign]


def _placeholder(self: Any, ctx: object) -> str:
    """For a parameter that has no `metavar`. An argument's name is shown already."""
    accepted = self.type_descriptor
    if accepted.choices:
        return "|".join(str(getattr(choice, "value", choice)) for choice in accepted.choices)
    if isinstance(self, TyperArgument):
        return ""
    value_type = accepted.item_type if accepted.is_variadic else accepted.annotation
    return "PATH" if accepted.is_path else _PLACEHOLDERS.get(value_type, "VALUE")
