"""A list whose items need not all be in memory."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, TypeVar

Source = TypeVar("Source")
Item = TypeVar("Item")


class Lazy(Sequence[Item], Generic[Source, Item]):
    """Each item is computed from its source on demand, by `make`. Only the latest is kept."""

    def __init__(self, sources: Sequence[Source], make: Callable[[Source], Item]) -> None:
        self._sources, self._make = sources, make
        self._latest: dict[int, Item] = {}

    def __len__(self) -> int:
        return len(self._sources)

    def __iter__(self) -> Iterator[Item]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: Any) -> Any:
        if index not in self._latest:
            self._latest.clear()
            self._latest[index] = self._make(self._sources[index])
        return self._latest[index]
