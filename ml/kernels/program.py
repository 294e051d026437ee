"""Running a feature's formula in compiled code, so that it is still written only once.

The formula is called with symbols, which record a short list of steps. `run` takes each step over a block of numbers.
So a new feature, or an old version's fewer features, needs no compiling.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ml.kernels.compiling import IndexMatrix, Matrix, helper, packed
from ml.kernels.elementary import BLOCK, F, exp, log

ADD, MULTIPLY, DIVIDE, MODULO, LEAST, GREATEST, LESS, EQUAL, LOG, EXP = range(10)


class Program(NamedTuple):
    """Its rows are the inputs, and then one for each step. The last `outputs` of them are the results."""

    # A step's operation, and the rows of its two operands.
    steps: IndexMatrix
    # Each operand is first multiplied by one number, and another is added.
    factors: Matrix
    inputs: int
    outputs: int


def trace(formulas: Callable[..., Sequence[Any]], inputs: int) -> Program:
    """`formulas` takes a stand-in for `xp`, and that many inputs."""
    tracer = _Tracer(inputs)
    results = formulas(tracer, *(_Symbol(tracer, row) for row in range(inputs)))
    steps = [*tracer.steps, *((ADD, tracer.operand(result), tracer.operand(0)) for result in results)]
    return packed(
        Program,
        steps=[(operation, a[0], b[0]) for operation, a, b in steps],
        factors=[(*a[1:], *b[1:]) for _, a, b in steps],
        inputs=inputs,
        outputs=len(results),
    )


@helper
def rows_for(program: Program) -> Matrix:
    rows = np.empty((program.inputs + len(program.steps), BLOCK), F)
    rows[: program.inputs] = 0
    return rows


@helper
def run(program: Program, rows: Matrix, count: int) -> Matrix:
    """On the first `count` numbers of each input."""
    for step in range(len(program.steps)):
        operation = program.steps[step, 0]
        a, b, out = rows[program.steps[step, 1]], rows[program.steps[step, 2]], rows[program.inputs + step]
        p, q, r, s = (
            program.factors[step, 0],
            program.factors[step, 1],
            program.factors[step, 2],
            program.factors[step, 3],
        )
        if operation == ADD:
            for i in range(count):
                out[i] = (a[i] * p + q) + (b[i] * r + s)
        elif operation == MULTIPLY:
            for i in range(count):
                out[i] = (a[i] * p + q) * (b[i] * r + s)
        elif operation == LOG:
            for i in range(count):
                out[i] = log(a[i] * p + q)
        elif operation == EXP:
            for i in range(count):
                out[i] = exp(a[i] * p + q)
        elif operation in (LEAST, GREATEST):
            for i in range(count):
                x, y = a[i] * p + q, b[i] * r + s
                out[i] = x if (x < y) == (operation == LEAST) else y
        elif operation in (LESS, EQUAL):
            for i in range(count):
                x, y = a[i] * p + q, b[i] * r + s
                out[i] = F(x < y if operation == LESS else x == y)
        else:
            for i in range(count):
                x, y = a[i] * p + q, b[i] * r + s
                out[i] = x / y if operation == DIVIDE else x - y * np.floor(x / y)
    return rows[len(rows) - program.outputs :]


_Operand = tuple[int, float, float]


class _Tracer:
    """It stands in for NumPy too. A step that was taken before is not taken again."""

    def __init__(self, inputs: int) -> None:
        self.inputs = inputs
        self.steps: dict[tuple[int, _Operand, _Operand], int] = {}

    def operand(self, value: Any) -> _Operand:
        return (value.row, value.scale, value.shift) if isinstance(value, _Symbol) else (0, 0.0, float(value))

    def step(self, operation: int, a: Any, b: Any = 0) -> "_Symbol":
        key = operation, self.operand(a), self.operand(b)
        return _Symbol(self, self.steps.setdefault(key, self.inputs + len(self.steps)))

    def log(self, x: Any) -> "_Symbol":
        return self.step(LOG, x)

    def log1p(self, x: Any) -> "_Symbol":
        return self.step(LOG, 1 + x)

    def exp(self, x: Any) -> "_Symbol":
        return self.step(EXP, x)

    def ones_like(self, _: Any) -> "_Symbol":
        return _Symbol(self, 0, 0.0, 1.0)


class _Symbol:
    """A row times `scale`, plus `shift`. A truth is 0 or 1."""

    def __init__(self, tracer: _Tracer, row: int, scale: float = 1.0, shift: float = 0.0) -> None:
        self.tracer = tracer
        self.row = row
        self.scale = scale
        self.shift = shift

    def __add__(self, other: Any) -> "_Symbol":
        if isinstance(other, _Symbol):
            return self.tracer.step(ADD, self, other)
        return _Symbol(self.tracer, self.row, self.scale, self.shift + other)

    def __mul__(self, other: Any) -> "_Symbol":
        if isinstance(other, _Symbol):
            return self.tracer.step(MULTIPLY, self, other) if self.scale else other * self.shift
        return _Symbol(self.tracer, self.row, self.scale * other, self.shift * other)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> "_Symbol":
        return self * -1

    def __sub__(self, other: Any) -> "_Symbol":
        return self + -other

    def __rsub__(self, other: Any) -> "_Symbol":
        return -self + other

    def __truediv__(self, other: Any) -> "_Symbol":
        return self.tracer.step(DIVIDE, self, other) if isinstance(other, _Symbol) else self * (1 / other)

    def __rtruediv__(self, other: Any) -> "_Symbol":
        return self.tracer.step(DIVIDE, other, self)

    def __mod__(self, other: Any) -> "_Symbol":
        return self.tracer.step(MODULO, self, other)

    def __pow__(self, power: float) -> "_Symbol":
        return self * self if power == 2 else self.tracer.exp(self.tracer.log(self) * power)

    def __abs__(self) -> "_Symbol":
        return self.tracer.step(GREATEST, self, -self)

    def __lt__(self, other: Any) -> "_Symbol":
        return self.tracer.step(LESS, self, other)

    def __gt__(self, other: Any) -> "_Symbol":
        return self.tracer.step(LESS, other, self)

    def __le__(self, other: Any) -> "_Symbol":
        return 1 - (self > other)

    def __ge__(self, other: Any) -> "_Symbol":
        return 1 - (self < other)

    def __eq__(self, other: Any) -> Any:
        return self.tracer.step(EQUAL, self, other)

    def __bool__(self) -> bool:
        raise TypeError("a formula cannot branch: multiply by the comparison")

    def clip(self, min: float | None = None, max: float | None = None) -> "_Symbol":
        floored = self if min is None else self.tracer.step(GREATEST, self, min)
        return floored if max is None else self.tracer.step(LEAST, floored, max)
