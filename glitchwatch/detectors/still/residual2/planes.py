"""Expressions on planes of bytes. `program` runs them on a CPU, and `as_graph` on a GPU."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto
from functools import reduce
from typing import Self


class Operation(Enum):
    INPUT = auto()
    MAX = auto()
    MIN = auto()
    DIFFERENCE = auto()
    MINUS = auto()  # stops at 0
    PLUS = auto()  # stops at 255
    AT_MOST = auto()  # `mark` up to `level`, and 0 over it
    OVER = auto()  # the opposite
    CAPPED = auto()  # at `level`


@dataclass(frozen=True, slots=True, eq=False)
class Step:
    operation: Operation
    shape: tuple[int, int]
    operands: tuple["Plane", ...] = ()
    level: int = 0
    mark: int = 0


@dataclass(frozen=True, slots=True)
class Plane:
    """Some rows and columns of a step's result. It is sliced as an array is."""

    step: Step
    rows: range
    columns: range

    @classmethod
    def of(cls, step: Step) -> Self:
        return cls(step, range(step.shape[0]), range(step.shape[1]))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.columns)

    @property
    def is_whole(self) -> bool:
        return self.shape == self.step.shape

    def __getitem__(self, part: slice | tuple[slice, slice]) -> "Plane":
        rows, columns = part if isinstance(part, tuple) else (part, slice(None))
        return Plane(self.step, self.rows[rows], self.columns[columns])


def input_plane(height: int, width: int) -> Plane:
    return Plane.of(Step(Operation.INPUT, (height, width)))


def max_of(*planes: Plane) -> Plane:
    return reduce(lambda a, b: _result(Operation.MAX, a, b), planes)


def min_of(*planes: Plane) -> Plane:
    return reduce(lambda a, b: _result(Operation.MIN, a, b), planes)


def difference(a: Plane, b: Plane) -> Plane:
    return _result(Operation.DIFFERENCE, a, b)


def minus(a: Plane, b: Plane) -> Plane:
    return _result(Operation.MINUS, a, b)


def plus(a: Plane, b: Plane) -> Plane:
    return _result(Operation.PLUS, a, b)


def at_most(plane: Plane, level: int, mark: int = 255) -> Plane:
    return _result(Operation.AT_MOST, plane, level=level, mark=mark)


def over(plane: Plane, level: int, mark: int) -> Plane:
    return _result(Operation.OVER, plane, level=level, mark=mark)


def excess(plane: Plane, level: int) -> Plane:
    return minus(plane, _result(Operation.CAPPED, plane, level=level))


def execution_order(results: Iterable[Plane]) -> list[Step]:
    """Each step as late as it can be, so that few planes are alive at once."""
    ordered: dict[Step, None] = {}

    def visit(step: Step) -> None:
        if step not in ordered and step.operation is not Operation.INPUT:
            for operand in step.operands:
                visit(operand.step)
            ordered[step] = None

    for result in results:
        visit(result.step)
    return list(ordered)


def _result(operation: Operation, *operands: Plane, level: int = 0, mark: int = 0) -> Plane:
    return Plane.of(Step(operation, operands[0].shape, operands, level, mark))
