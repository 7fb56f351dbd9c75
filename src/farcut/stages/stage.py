"""What all stages share: a tag, a halo, and a check of their numbers. The compiled kernels check no index."""

from dataclasses import fields
from typing import Any, ClassVar, NamedTuple

from numpy.typing import NDArray

from farcut.arrays.tiling import Shape
from farcut.errors import FarcutError


class Between(NamedTuple):
    """In a field's annotation, the range that a loaded number must lie in."""

    low: float
    high: float


class Stage:
    """A frozen dataclass whose fields go into a model file under its tag.

    What a released tag computes from its fields never changes, or stored Models would change with it.
    """

    tag: ClassVar[str]

    def halo(self, spacing: tuple[float, ...]) -> Shape:
        """How far beyond a window the stage reads along each axis, in pixels."""
        return (0,) * len(spacing)

    def check(self, n_channels: int, ndim: int) -> None:
        """Refuse loaded fields that do not fit each other, or the images of the Model."""

    def require(self, condition: object, part: str) -> None:
        require(condition, f"the {part} of {self.tag!r}")

    def require_shape(self, part: str, *sizes: int | range) -> None:
        array: NDArray[Any] = getattr(self, part)
        allowed = [size if isinstance(size, range) else (size,) for size in sizes]
        self.require(array.ndim == len(sizes) and all(map(lambda n, own: n in own, array.shape, allowed)), part)

    def __getstate__(self) -> dict[str, Any]:
        """The fields alone, so that no cache is sent to other processes."""
        return {field.name: getattr(self, field.name) for field in fields(self)}  # type: ignore[arg-type]


def require(condition: object, part: str) -> None:
    if not condition:
        raise FarcutError(f"the model is damaged in {part}")


def up_to(most: int) -> range:
    return range(1, most + 1)
