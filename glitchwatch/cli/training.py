"""Flags of the commands that train."""

import math
from typing import Any

import typer


def number_option(*names: str, low: float, high: float, metavar: str = "X", help: str) -> Any:
    return typer.Option(*names, min=low, max=high, metavar=metavar, callback=_refuse_nan, help=help)


def _refuse_nan(value: float | None) -> float | None:
    if value is not None and math.isnan(value):  # it passes every test of range
        raise typer.BadParameter("Give a number.")
    return value
