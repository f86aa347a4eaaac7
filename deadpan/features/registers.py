"""Short rows of floats that a compiled loop holds in the processor's vector registers.

numba keeps an array in memory, and loops over it however short it is. These rows have their
width in their type, so each operation on one is a few instructions.
"""

from collections.abc import Callable
from typing import Any

import torch
from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic, models, register_model
from numpy.typing import NDArray

from deadpan.features.arrays import Floats

Rows = NDArray[Any]
_FLOAT, _INDEX, _FAST = ir.FloatType(), ir.IntType(32), ["fast"]


def as_rows(array: Floats) -> Rows:
    """A copy with the last axis as one item, for `load` and `store`. `floats` undoes it."""
    *outer, width = array.shape
    lanes = 1 << (width - 1).bit_length()  # LLVM takes any other width apart, float by float.
    padded = torch.zeros(*outer, lanes, dtype=torch.float32).numpy()  # Aligned, unlike numpy's.
    padded[..., :width] = array
    return padded.view([("lanes", "f4", (lanes,))])[..., 0]


def floats(rows: Rows, width: int) -> Floats:
    return rows["lanes"][..., :width]


class _Row(types.Type):  # type: ignore[misc]
    def __init__(self, lanes: int) -> None:
        self.vector = ir.VectorType(_FLOAT, lanes)
        super().__init__(f"Row{lanes}")


@register_model(_Row)
class _RowModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, row: _Row) -> None:
        super().__init__(manager, row, row.vector)


def _operation(typed: Callable[..., Any]) -> Callable[..., Any]:
    """`typed` takes numba's types, and gives a signature and a writer of the instructions."""
    operation: Callable[..., Any] = intrinsic(typed)
    return operation


def _address(context: Any, builder: Any, kind: Any, rows: Any, index: Any) -> Any:
    first = context.make_array(kind)(context, builder, rows).data
    return builder.gep(builder.bitcast(first, _row_of(kind).vector.as_pointer()), [index])


def _row_of(kind: Any) -> _Row:
    return _Row(kind.dtype.size // 4)


@_operation
def load(_: Any, rows: Any, index: Any) -> Any:
    """`rows[index]`, of contiguous rows. No bound is checked."""

    def write(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, rows, *values), align=4)

    return _row_of(rows)(rows, types.intp), write


@_operation
def store(_: Any, rows: Any, index: Any, row: Any) -> Any:
    """`rows[index] = row`."""

    def write(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, rows, *values[:2]), align=4)

    return types.void(rows, types.intp, row), write


@_operation
def add(_: Any, row: Any, other: Any) -> Any:
    return row(row, other), lambda _, builder, __, values: builder.fadd(*values, flags=_FAST)


@_operation
def times(_: Any, factor: Any, row: Any) -> Any:
    def write(_: Any, builder: Any, __: Any, values: Any) -> Any:
        first = builder.insert_element(row.vector(None), values[0], _INDEX(0))
        each = builder.shuffle_vector(first, first, ir.VectorType(_INDEX, row.vector.count)(None))
        return builder.fmul(each, values[1], flags=_FAST)

    return row(types.float32, row), write


@_operation
def maximum(_: Any, row: Any, other: Any) -> Any:
    def write(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *values, flags=_FAST), *values)

    return row(row, other), write


@_operation
def dot(_: Any, row: Any, other: Any) -> Any:
    def write(_: Any, builder: Any, __: Any, values: Any) -> Any:
        name = f"llvm.vector.reduce.fadd.v{row.vector.count}f32"
        kind = ir.FunctionType(_FLOAT, [_FLOAT, row.vector])
        total = get_or_insert_function(builder.module, kind, name)
        return builder.call(total, [_FLOAT(0), builder.fmul(*values, flags=_FAST)], fastmath=_FAST)

    return types.float32(row, other), write
