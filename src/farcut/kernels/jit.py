"""Compile a function once, for exactly the array types that its annotations name.

Numba's cache misses changes in other files, so kernels that call each other share a module.
"""

from collections.abc import Callable
from functools import cache, wraps
from typing import Annotated, Any, TypeVar, cast, get_args

import numba
import numpy as np
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])


def _array(dtype: str, ndim: int, *, readonly: bool = True) -> object:
    return numba.types.Array(getattr(numba, dtype), ndim, "C", readonly=readonly)


# A read-only type accepts writable arrays too, so neither kind triggers a second compilation.
Bytes1 = Annotated[NDArray[np.uint8], _array("uint8", 1)]
Bytes2 = Annotated[NDArray[np.uint8], _array("uint8", 2)]
Bytes3 = Annotated[NDArray[np.uint8], _array("uint8", 3)]
Doubles2 = Annotated[NDArray[np.float64], _array("float64", 2)]
Floats1 = Annotated[NDArray[np.float32], _array("float32", 1)]
Floats2 = Annotated[NDArray[np.float32], _array("float32", 2)]
Floats3 = Annotated[NDArray[np.float32], _array("float32", 3)]
Floats4 = Annotated[NDArray[np.float32], _array("float32", 4)]
Indices1 = Annotated[NDArray[np.int64], _array("int64", 1)]
Indices2 = Annotated[NDArray[np.int64], _array("int64", 2)]
Words1 = Annotated[NDArray[np.uint16], _array("uint16", 1)]
Words2 = Annotated[NDArray[np.uint16], _array("uint16", 2)]
Words3 = Annotated[NDArray[np.uint16], _array("uint16", 3)]
OutBytes2 = Annotated[NDArray[np.uint8], _array("uint8", 2, readonly=False)]
OutFloats1 = Annotated[NDArray[np.float32], _array("float32", 1, readonly=False)]
OutFloats2 = Annotated[NDArray[np.float32], _array("float32", 2, readonly=False)]
OutFloats3 = Annotated[NDArray[np.float32], _array("float32", 3, readonly=False)]
OutDoubles2 = Annotated[NDArray[np.float64], _array("float64", 2, readonly=False)]
OutDoubles3 = Annotated[NDArray[np.float64], _array("float64", 3, readonly=False)]
OutIndices1 = Annotated[NDArray[np.int64], _array("int64", 1, readonly=False)]
OutWords1 = Annotated[NDArray[np.uint16], _array("uint16", 1, readonly=False)]

_SCALARS = {int: numba.int64, float: numba.float64, bool: numba.boolean}
# "contract" allows fused multiply-adds and nothing else: sums keep their order.
_OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": {"contract"}, "error_model": "numpy"}


def primitive(function: Function) -> Function:
    """Run the twin in `on_torch` in place of `function` if an argument lies on another device."""

    @wraps(function)
    def run(*arguments: Any) -> Any:
        for each in arguments:
            if hasattr(each, "run_primitive"):
                return each.run_primitive(function.__name__, arguments)
        return function(*arguments)

    return cast(Function, run)


def kernel(function: Function) -> Function:
    """Make a primitive that is compiled at its first call, or loaded from the cache then."""
    compiled = cache(lambda: _compile(function))
    return cast(Function, primitive(wraps(function)(lambda *arguments: compiled()(*arguments))))


def _compile(function: Function) -> Function:
    hints = [hint for name, hint in function.__annotations__.items() if name != "return"]
    signature = tuple(_SCALARS.get(hint) or get_args(hint)[1] for hint in hints)
    try:
        return cast(Function, numba.njit([signature], cache=True, **_OPTIONS)(function))
    except (RuntimeError, OSError):  # no writable cache folder
        return cast(Function, numba.njit([signature], **_OPTIONS)(function))


def helper(function: Function) -> Function:
    """Mark a function that is compiled into the kernels that call it."""
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))
