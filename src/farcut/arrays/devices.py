"""Where the per-pixel work runs. PyTorch is imported only if it is asked for."""

import re
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from farcut.errors import FarcutError, needing

CPU = "cpu"

Kind = TypeVar("Kind", bound=np.generic)


def checked_device(device: object) -> str:
    """Return the name of a device, after checking that it is there."""
    if (name := str(device)) == CPU:
        return name
    if not re.fullmatch(r"cuda(:(0|[1-9][0-9]{0,3}))?|torch:cpu", name):
        raise FarcutError(f"the device must be cpu, cuda, cuda:N or torch:cpu, not {device!r}")
    with needing(f"the device {name}", "gpu"):
        import torch
    if name.startswith("cuda") and int(name[5:] or 0) >= (count := torch.cuda.device_count()):
        has_cuda = torch.version.cuda or torch.version.hip
        reason = f"finds {count} CUDA devices" if has_cuda else "is a build without CUDA"
        raise FarcutError(f"the device {name} is not there: PyTorch {torch.__version__} {reason}")
    return name


def contiguous(array: NDArray[Kind]) -> NDArray[Kind]:
    return np.ascontiguousarray(array, like=array)


def is_bytes_on_cpu(array: object) -> bool:
    """Whether the pixels have few enough values to be looked up in a table."""
    return isinstance(array, np.ndarray) and array.dtype == np.uint8


def at_once(count: int, like: object) -> int:
    """How much to work on in one go, if `count` suits a processor's cache. A GPU needs far more to be busy."""
    return count * getattr(like, "batch_factor", 1)
