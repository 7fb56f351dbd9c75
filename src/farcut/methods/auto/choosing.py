"""Choose among partitions by colour and by texture, at each scale, for a given k or for any."""

from collections.abc import Iterable, Sequence

import numpy as np

from farcut.arrays.threads import parallel_map
from farcut.methods.auto.partition import Partition
from farcut.methods.auto.search import Search
from farcut.methods.auto.study import Study
from farcut.words.kmeans import kmeans

MOST_CLASSES = 12
"""When k is to be chosen."""

# A start has this many more classes, and axes of the embedding, than k.
_FIRST_START, _OTHER_STARTS = (4, 2), ((0, 0), (2, 0), (6, 2), (3, 2))
_POLISH = 3
_LEAD, _USUAL_SCALE_LEAD = 1.2, 0.25  # in score
# Splitting one texture, or one smooth shading, gives separations of up to about 5.
_BLURRED, _LIKELY_TEXTURES, _DISTINCT_TEXTURES, _DISTINCT_COLOURS = 3.6, 4.6, 6.2, 7
# The shares of the variance that classes must explain to count as the image's own.
_LITTLE_TEXTURE, _SOME_TEXTURE, _MOST_TEXTURE = 0.4, 0.5, 0.65
_ENOUGH_COLOUR, _ALL_COLOUR = 0.8, 0.95
_SOME_GRAIN, _MUCH_GRAIN, _ALL_GRAIN = 0.25, 0.36, 0.63


def partition_into(study: Study, k: int, seed: int) -> Partition:
    """The best of distinct colours, of textures, and of plain k-means on colour."""
    colours = [p for p in _attempts(study.colour, [_FIRST_START], k, seed) if p.separation >= _DISTINCT_COLOURS]
    plain = _plain(study, k, seed)
    leader = _best([plain, *colours], k)
    clear = len(leader) == k and leader.separation >= _DISTINCT_COLOURS and leader.explained >= _ALL_COLOUR
    if clear and study.grain < _ALL_GRAIN:
        return leader
    return _best([leader, *(p for p in _textures(study.texture, k, seed) if _convinces(p, plain, study))], k)


def natural_partition(study: Study, seed: int) -> Partition | None:
    """The most classes that are all distinct and explain the image, or None if it has no such classes."""
    colours = parallel_map(lambda search: _distinct(search, _DISTINCT_COLOURS, seed), study.colour)
    colour = _best([p for p in colours if p.explained >= _ALL_COLOUR], MOST_CLASSES, default=None)
    texture = _distinct_textures(study, _DISTINCT_TEXTURES, _MOST_TEXTURE, seed)
    if not colour and not texture and study.grain >= _ALL_GRAIN:
        texture = _distinct_textures(study, _LIKELY_TEXTURES, _SOME_TEXTURE, seed)
    # At a fine scale, the edges of flat colours pass for textures.
    if texture and (not colour or (len(texture) > len(colour) and texture.search.scale >= 8)):
        rivals = _textures(study.texture, len(texture), seed)
        return _best([texture, *(p for p in rivals if p.explained >= 0.9 * texture.explained)], len(texture))
    return colour


def is_scene(study: Study, natural: Partition | None) -> bool:
    """Whether an image has no classes of its own. Textures with little grain are things, such as a roof."""
    return natural is None or (natural.search.textured and study.grain < _SOME_GRAIN)


def shades(study: Study, seed: int) -> Partition:
    """For an image with no distinct classes: the fewest colours that explain most of it."""
    for k in range(2, 9):
        if _cut(study, len(study.colour) // 2, k, seed).explained >= _ENOUGH_COLOUR:
            break
    return _plain(study, k, seed)


def _convinces(texture: Partition, plain: Partition, study: Study) -> bool:
    """Any image can be cut by texture somehow. The less that explains, the more it must lead plain colour."""
    distinct = texture.separation >= _DISTINCT_TEXTURES
    if distinct and texture.explained >= _MOST_TEXTURE and study.grain >= _SOME_GRAIN:
        return True
    leads = len(plain) < len(texture) or texture.score + texture.explained >= plain.score + _LEAD
    return leads and (texture.explained >= _SOME_TEXTURE or (distinct and plain.explained < _ALL_COLOUR))


def _plain(study: Study, k: int, seed: int) -> Partition:
    """k-means on colour at its best scale.

    Where a grey image has much contrast at fine scales but no classes, that is the grain of coarser ones.
    """
    cuts = parallel_map(lambda level: _cut(study, level, k, seed), range(len(study.colour)))
    if study.is_grey and study.grain >= _MUCH_GRAIN and cuts[0].separation < _BLURRED and len(cuts[-1]) == k:
        return refined if len(refined := cuts[-1].refined(_POLISH)) == k else cuts[-1]
    best, usual = _best(cuts, k), cuts[len(cuts) // 2]
    return usual if len(usual) == len(best) and usual.score + _USUAL_SCALE_LEAD >= best.score else best


def _cut(study: Study, level: int, k: int, seed: int) -> Partition:
    centres = kmeans(study.spots[level], k, np.random.default_rng([seed, k]), restarts=6)
    return Partition.of(study.colour[level], study.colour[level].nearest_colours(centres))


def _textures(searches: Sequence[Search], k: int, seed: int) -> list[Partition]:
    """One attempt at each scale, more at the two that did best, and the winner's classes at every scale."""
    first = sorted(_attempts(searches, [_FIRST_START], k, seed), key=lambda p: p.score)
    if all(p.explained < _LITTLE_TEXTURE and p.separation < _DISTINCT_TEXTURES for p in first):
        return first
    found = [*first, *_attempts([p.search for p in first[-2:]], _OTHER_STARTS, k, seed)]
    leader = _best(found, k)
    return [*found, *parallel_map(lambda search: leader.refined(_POLISH + 1, search), searches)]


def _attempts(
    searches: Sequence[Search], starts: Sequence[tuple[int, int]], k: int, seed: int
) -> list[Partition]:
    def attempt(search: Search, classes: int, axes: int) -> Partition:
        members = search.clusters(k + classes, k + axes, np.random.default_rng([seed, k, classes, axes]))
        *_, last = Partition.of(search, members).refined(1 + search.textured).merges(k)
        return _best([last.refined(_POLISH), last], k)

    return parallel_map(
        lambda job: attempt(*job), [(search, *start) for search in searches for start in starts]
    )


def _distinct_textures(study: Study, separation: float, share: float, seed: int) -> Partition | None:
    found = parallel_map(lambda search: _distinct(search, separation, seed), study.texture[:-3:-1])
    return next((partition for partition in found if partition.explained >= share), None)


def _distinct(search: Search, separation: float, seed: int) -> Partition:
    members = search.clusters(MOST_CLASSES + 2, MOST_CLASSES - 2, np.random.default_rng(seed))
    path = Partition.of(search, members).refined(1 + search.textured).merges(1)
    return next(each for each in path if len(each) <= MOST_CLASSES and each.separation >= separation)


def _best(partitions: Iterable[Partition], k: int, **default: None) -> Partition:
    return max(partitions, key=lambda partition: (min(len(partition), k), partition.score), **default)
