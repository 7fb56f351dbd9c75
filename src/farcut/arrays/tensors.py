"""A PyTorch tensor that answers to NumPy's calls, so that each method is written once.

It has just the calls that labelling makes. NumPy arrays that meet it are sent to its device, and it never
turns into one unasked, so whatever runs on CPU tensors keeps to the rules of a GPU too.
"""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, cast

import numpy as np
import torch
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike, NDArray

from farcut.arrays.windowed import Array
from farcut.errors import FarcutError
from farcut.kernels import on_torch

# PyTorch cannot compute with wide unsigned types.
_SAME = "bool", "uint8", "int8", "int16", "int64", "float16", "float32", "float64"
_TORCH_TYPES = {name: getattr(torch, name) for name in _SAME} | {"uint16": torch.int32}
_NUMPY_TYPES = {kind: np.dtype(name) for name, kind in _TORCH_TYPES.items()}
_TORCH_TYPES |= {"int32": torch.int64, "uint32": torch.int64, "uint64": torch.float64}


@contextmanager
def sending_to(name: str) -> Iterator[Callable[[Array], NDArray[Any]]]:
    """Give the function that sends arrays to the device, for the work on one tile."""
    device = torch.device(name.removeprefix("torch:"))
    try:
        with torch.inference_mode(), torch.autocast(device.type, enabled=False):
            yield lambda array: cast(NDArray[Any], Tensor(_sent(np.asarray(array), device)))
    except torch.OutOfMemoryError as error:
        raise FarcutError(f"the device {name} has too little free memory for one tile") from error


class Tensor(NDArrayOperatorsMixin):
    batch_factor = 128
    """A GPU takes so many times as much at once as suits a processor's cache."""

    def __init__(self, held: torch.Tensor) -> None:
        self.held, self.shape, self.ndim, self.size = held, tuple(held.shape), held.ndim, held.numel()
        self.dtype = _NUMPY_TYPES[held.dtype]

    def fetched(self) -> NDArray[Any]:
        return self.held.cpu().numpy()

    def run_primitive(self, name: str, arguments: tuple[Any, ...]) -> Any:
        twin = getattr(on_torch, name)
        pairs = zip(arguments, inspect.get_annotations(twin).values(), strict=False)
        result = twin(*(self._raw(each) if hint is torch.Tensor else each for each, hint in pairs))
        return None if result is None else Tensor(result)

    def __array__(self, *_: Any, **__: Any) -> NDArray[Any]:
        raise TypeError("a tensor leaves its device only by `fetched`")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, out: Any = None) -> "Tensor":
        assert method == "__call__"
        function = _UFUNCS.get(ufunc.__name__) or getattr(torch, ufunc.__name__)
        operands = map(self._operand, inputs)
        return Tensor(function(*operands, out=out[0].held) if out else function(*operands))

    def __array_function__(self, function: Any, _: Any, arguments: Any, options: dict[str, Any]) -> "Tensor":
        return Tensor(_FUNCTIONS[function.__name__](self, *arguments, **options))

    def __getitem__(self, index: Any) -> "Tensor":
        return Tensor(self.held[self._raw(index)])

    def __setitem__(self, index: Any, values: Any) -> None:
        self.held[self._raw(index)] = self._raw(values)

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator["Tensor"]:
        return map(Tensor, self.held)

    def __bool__(self) -> bool:
        return bool(self.held)

    def astype(self, dtype: DTypeLike) -> "Tensor":
        return Tensor(self.held.to(_torch_type(dtype), copy=True))

    def copy(self) -> "Tensor":
        return Tensor(self.held.clone(memory_format=torch.contiguous_format))

    def reshape(self, *shape: Any) -> "Tensor":
        return Tensor(self.held.reshape(*shape))

    def ravel(self) -> "Tensor":
        return Tensor(self.held.ravel())

    def take(self, indices: "Tensor", axis: int = 0) -> "Tensor":
        return self[(*[slice(None)] * axis, indices)]

    def all(self, axis: int | None = None) -> "Tensor":
        return Tensor(self.held.bool().all(dim=axis))

    def any(self) -> "Tensor":
        return Tensor(self.held.any())

    def min(self, axis: int) -> "Tensor":
        return Tensor(self.held.amin(axis))

    def sum(self, axis: int) -> "Tensor":
        return Tensor(self.held.sum(axis))

    def mean(self, axis: int, keepdims: bool = False) -> "Tensor":
        return Tensor(self.held.mean(axis, keepdims))

    def _raw(self, value: Any) -> Any:
        if isinstance(value, tuple | list):
            return tuple(map(self._raw, value))
        if isinstance(value, np.ndarray):
            return _sent(value, self.held.device)
        return value.held if isinstance(value, Tensor) else value

    def _operand(self, value: Any) -> torch.Tensor:
        if isinstance(raw := self._raw(value), torch.Tensor):
            return raw
        number = np.asarray(raw).item()
        return self.held.new_full((), number, dtype=torch.result_type(self.held, number))

    def _empty(self, shape: Any, dtype: DTypeLike) -> torch.Tensor:
        return self.held.new_empty(np.atleast_1d(shape).tolist(), dtype=_torch_type(dtype))

    def _mirrored(self, _: Any, widths: list[tuple[int, int]], mode: Any) -> torch.Tensor:
        held = self.held
        for axis, (n, width) in enumerate(zip(self.shape, widths, strict=True)):
            if any(width):
                held = held.index_select(axis, self._raw(np.pad(np.arange(n), width, mode)))
        return held.contiguous()


_UFUNCS: dict[str, Any] = {
    "invert": torch.bitwise_not,
    "matmul": on_torch.product,
    "power": torch.pow,
    "vecdot": lambda a, b: (a * b).sum(-1),
}
# Each gets the tensor that NumPy found among the arguments or as `like`, and then the arguments.
_FUNCTIONS: dict[str, Callable[..., torch.Tensor]] = {
    "asarray": Tensor._raw,
    "ascontiguousarray": lambda own, array: own._raw(array).contiguous(),
    "clip": lambda own, _, low, high, out: torch.clamp(own.held, low, high, out=out.held),
    "empty": Tensor._empty,
    "flatnonzero": lambda own, _: own.held.ravel().nonzero()[:, 0],
    "full": lambda own, shape, value, dtype, **_: own._empty(shape, dtype).fill_(value),
    "moveaxis": lambda own, _, source, target: own.held.movedim(source, target),
    "nan_to_num": lambda own, _: own.held.nan_to_num(),
    "ones": lambda own, shape, dtype, **_: own._empty(shape, dtype).fill_(1),
    "pad": Tensor._mirrored,
    "stack": lambda own, arrays: torch.stack(own._raw(arrays)),
    "where": lambda own, *three: torch.where(*own._raw(three)),
    "zeros": lambda own, shape, dtype: own._empty(shape, dtype).zero_(),
}


def _torch_type(dtype: DTypeLike) -> torch.dtype:
    return _TORCH_TYPES.get(np.dtype(dtype).name, torch.float64)


def _sent(array: NDArray[Any], device: torch.device) -> torch.Tensor:
    """Send an array in its own type, and widen it on the device."""
    native = array.dtype.newbyteorder("=") if array.itemsize <= 8 else np.float64
    is_plain = all(stride >= 0 and stride % array.itemsize == 0 for stride in array.strides)
    array = array.astype(native, order="K" if is_plain else "C", copy=not is_plain)
    return torch.tensor(array, device=device).to(_torch_type(array.dtype)).contiguous()
