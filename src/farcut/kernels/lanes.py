# mypy: disable-error-code="no-untyped-def, no-untyped-call, untyped-decorator, misc, attr-defined"
"""A numba value of `LANES` floats, which LLVM keeps in the vector registers of any processor.

Numba's own loop vectoriser keeps running sums in memory, which makes the nearest-centre search
three times slower. The functions here exist only inside kernels, and check no bounds.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 64  # eight independent sums in 256-bit registers hide the latency of a multiply-add

FEW = 8  # one such register


class _Lanes(types.Type):
    def __init__(self, width):
        super().__init__(f"Lanes{width}")
        self.vector = ir.VectorType(ir.FloatType(), width)


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager, lanes):
        super().__init__(manager, lanes, lanes.vector)


_lanes = _Lanes(LANES)


def _address(context, builder, signature, arguments, lanes):
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), lanes.vector.as_pointer())


def _loader(lanes):
    def emit(context, builder, signature, arguments):
        return builder.load(_address(context, builder, signature, arguments, lanes), align=4)

    return intrinsic(lambda _, array, offset: (lanes(array, types.int64), emit))


@intrinsic
def _store(_, array, offset, value):
    def emit(context, builder, signature, arguments):
        builder.store(arguments[2], _address(context, builder, signature, arguments, value), align=4)

    return types.void(array, types.int64, value), emit


def _splatter(lanes):
    def emit(context, builder, signature, arguments):
        first = builder.insert_element(lanes.vector(None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), lanes.vector.count)(None))

    return intrinsic(lambda _, value: (lanes(types.float32), emit))


@intrinsic
def _sqrt(_, value):
    def emit(context, builder, signature, arguments):
        kind = ir.FunctionType(value.vector, [value.vector])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{LANES}f32")
        return builder.call(function, arguments)

    return _lanes(_lanes), emit


@intrinsic
def _if_less(_, a, b, then, otherwise):
    def emit(context, builder, signature, arguments):
        return builder.select(builder.fcmp_ordered("<", *arguments[:2]), *arguments[2:])

    return _lanes(_lanes, _lanes, _lanes, _lanes), emit


def _define(symbol, instruction):
    @type_callable(symbol)
    def _(context):
        return lambda a, b: a if a == b and isinstance(a, _Lanes) else None

    @lower_builtin(symbol, _Lanes, _Lanes)
    def _(context, builder, signature, arguments):
        return getattr(builder, instruction)(*arguments, flags=["contract"])


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")

load: Any = _loader(_lanes)
"""load(array, offset) reads `LANES` values from a flat offset of a contiguous float32 array."""
store: Any = _store
"""store(array, offset, lanes) writes them back."""
splat: Any = _splatter(_lanes)
"""splat(number) puts that number in every lane."""
load_few: Any = _loader(_Lanes(FEW))
splat_few: Any = _splatter(_Lanes(FEW))
"""These are `load` and `splat` with `FEW` lanes."""
sqrt: Any = _sqrt
if_less: Any = _if_less
"""if_less(a, b, then, otherwise) chooses lane by lane."""
