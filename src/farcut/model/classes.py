"""Merge, name and leave out classes."""

from collections.abc import Iterable, Mapping, Sequence

from farcut.errors import FarcutError, check_integer

Groups = Mapping[str, int | Iterable[int]] | Sequence[str]


def regroup(groups: Groups, exclude: int | Iterable[int], names: Sequence[str]) -> tuple[list[int], list[str]]:
    """Return the new number of each class, 0 first, and the new names. An empty name is none."""
    k = len(names)
    if not isinstance(groups, Mapping):
        if isinstance(groups, str) or len(groups) != k or len(set(groups)) != k:
            raise FarcutError(f"there are {k} classes, which need as many different names, not {groups!r}")
        groups = {name: number for number, name in enumerate(groups, 1)}
    for name in groups:
        if not isinstance(name, str) or not name.strip() or any(letter < " " for letter in name):
            raise FarcutError(f"a class's name must be one line of text, not {name!r}")
    owners: dict[int, str | None] = {}
    for owner, members in [*groups.items(), (None, exclude)]:
        for member in members if isinstance(members, Iterable) else [members]:
            check_integer("a class", member, 1, k)
            if owners.setdefault(int(member), owner) != owner:
                raise FarcutError(f"class {member} is listed twice")
    if empty := [name for name in groups if name not in owners.values()]:
        raise FarcutError(f"{empty[0]!r} lists no class")
    if taken := [name for number, name in enumerate(names, 1) if number not in owners and name in groups]:
        raise FarcutError(f"another class is already named {taken[0]!r}: list it too, to merge them")
    keys = [owners.get(number, name or number) for number, name in enumerate(names, 1)]
    kept = [key for key in dict.fromkeys(keys) if key is not None]
    if not kept:
        raise FarcutError("no class would be left")
    numbers = [0 if key is None else kept.index(key) + 1 for key in keys]
    return [0, *numbers], [key if isinstance(key, str) else "" for key in kept]
