"""Choose among partitions by colour and by texture, at each scale, for a given k or for any."""

from collections.abc import Iterable, Sequence

import numpy as np

from farcut.arrays.threads import parallel_map
from farcut.methods.auto.cell_features import CellFeatures
from farcut.methods.auto.feature_bank import FeatureBank
from farcut.methods.auto.partition import Partition
from farcut.methods.kmeans import kmeans

MOST_CLASSES = 12
"""A k that is chosen is at most this."""

# A start has this many more classes, and axes of the embedding, than k.
_FIRST_START, _OTHER_STARTS = (4, 2), ((0, 0), (2, 0), (6, 2), (3, 2))
_POLISH = 3
_LEAD, _USUAL_SCALE_LEAD = 1.2, 0.25  # in score
# Splitting one texture, or one smooth shading, gives separations of up to about 5.
_BLURRED, _LIKELY_TEXTURES, _DISTINCT_TEXTURES, _DISTINCT_COLOURS = 3.6, 4.6, 6.2, 7
# The shares of the variance that classes must explain to count as the image's own.
_LITTLE_TEXTURE, _SOME_TEXTURE, _MOST_TEXTURE = 0.4, 0.5, 0.65
_ENOUGH_COLOUR, _ALL_COLOUR = 0.8, 0.95
# The same for the variance of colour that lies at fine scales.
_SOME_FINE, _MUCH_FINE, _ALL_FINE = 0.25, 0.36, 0.63


def partition_into(bank: FeatureBank, k: int, seed: int) -> Partition:
    """Choose the best of distinct colours, of textures, and of plain k-means on colour."""
    colours, plain = _attempts(bank.by_scale["colour"], [_FIRST_START], k, seed), _plain(bank, k, seed)
    leader = _best([plain, *(p for p in colours if p.separation >= _DISTINCT_COLOURS)], k)
    clear = len(leader) == k and leader.separation >= _DISTINCT_COLOURS and leader.explained >= _ALL_COLOUR
    if clear and bank.fine_variance < _ALL_FINE:
        return leader
    textures = _textures(bank.by_scale["texture"], k, seed)
    return _best([leader, *(p for p in textures if _convinces(p, plain, bank))], k)


def natural_partition(bank: FeatureBank, seed: int) -> Partition | None:
    """The most classes that are all distinct and explain the image, or None if it has no such classes."""
    colours = parallel_map(lambda each: _distinct(each, _DISTINCT_COLOURS, seed), bank.by_scale["colour"])
    colour = _best([p for p in colours if p.explained >= _ALL_COLOUR], MOST_CLASSES, default=None)
    texture = _distinct_textures(bank, _DISTINCT_TEXTURES, _MOST_TEXTURE, seed)
    if not colour and not texture and bank.fine_variance >= _ALL_FINE:
        texture = _distinct_textures(bank, _LIKELY_TEXTURES, _SOME_TEXTURE, seed)
    # At a fine scale, the edges of flat colours pass for textures.
    if texture and (not colour or (len(texture) > len(colour) and texture.features.scale >= 8)):
        rivals = _textures(bank.by_scale["texture"], len(texture), seed)
        return _best([texture, *(p for p in rivals if p.explained >= 0.9 * texture.explained)], len(texture))
    return colour


def is_scene(bank: FeatureBank, natural: Partition | None) -> bool:
    """Whether an image has no classes of its own. Textures with little fine variance are things, like roofs."""
    return natural is None or (natural.features.is_texture and bank.fine_variance < _SOME_FINE)


def shades(bank: FeatureBank, seed: int) -> Partition:
    """The fewest colours that explain most of an image that has no distinct classes."""
    for k in range(2, 9):
        if _cut(bank, len(bank.by_scale["colour"]) // 2, k, seed).explained >= _ENOUGH_COLOUR:
            break
    return _plain(bank, k, seed)


def _convinces(texture: Partition, plain: Partition, bank: FeatureBank) -> bool:
    """Whether texture wins. Any image can be cut by it, so the less it explains, the more it must lead."""
    distinct = texture.separation >= _DISTINCT_TEXTURES
    if distinct and texture.explained >= _MOST_TEXTURE and bank.fine_variance >= _SOME_FINE:
        return True
    leads = len(plain) < len(texture) or texture.score + texture.explained >= plain.score + _LEAD
    return leads and (texture.explained >= _SOME_TEXTURE or (distinct and plain.explained < _ALL_COLOUR))


def _plain(bank: FeatureBank, k: int, seed: int) -> Partition:
    """The partition by k-means on colour, at its best scale.

    Where a grey image has much contrast at fine scales but no classes, that is the texture of coarser ones.
    """
    cuts = parallel_map(lambda level: _cut(bank, level, k, seed), range(len(bank.by_scale["colour"])))
    is_textured = bank.is_grey and bank.fine_variance >= _MUCH_FINE and cuts[0].separation < _BLURRED
    if is_textured and len(cuts[-1]) == k:
        return refined if len(refined := cuts[-1].refined(_POLISH)) == k else cuts[-1]
    best, usual = _best(cuts, k), cuts[len(cuts) // 2]
    return usual if len(usual) == len(best) and usual.score + _USUAL_SCALE_LEAD >= best.score else best


def _cut(bank: FeatureBank, level: int, k: int, seed: int) -> Partition:
    centres = kmeans(bank.point_colours[level], k, np.random.default_rng([seed, k]), restarts=6)
    return Partition.of(bank.by_scale["colour"][level], bank.by_scale["colour"][level].nearest_colours(centres))


def _textures(scales: Sequence[CellFeatures], k: int, seed: int) -> list[Partition]:
    """Try each scale once, the best two again, and then the winner's classes at every scale."""
    first = sorted(_attempts(scales, [_FIRST_START], k, seed), key=lambda p: p.score)
    if all(p.explained < _LITTLE_TEXTURE and p.separation < _DISTINCT_TEXTURES for p in first):
        return first
    found = [*first, *_attempts([p.features for p in first[-2:]], _OTHER_STARTS, k, seed)]
    leader = _best(found, k)
    return [*found, *parallel_map(lambda features: leader.refined(_POLISH + 1, features), scales)]


def _attempts(
    scales: Sequence[CellFeatures], starts: Sequence[tuple[int, int]], k: int, seed: int
) -> list[Partition]:
    def attempt(features: CellFeatures, classes: int, axes: int) -> Partition:
        members = features.clusters(k + classes, k + axes, np.random.default_rng([seed, k, classes, axes]))
        *_, last = Partition.of(features, members).refined(2 if features.is_texture else 1).merges(k)
        return _best([last.refined(_POLISH), last], k)

    return parallel_map(lambda job: attempt(*job), [(each, *start) for each in scales for start in starts])


def _distinct_textures(bank: FeatureBank, separation: float, share: float, seed: int) -> Partition | None:
    found = parallel_map(lambda each: _distinct(each, separation, seed), bank.by_scale["texture"][:-3:-1])
    return next((partition for partition in found if partition.explained >= share), None)


def _distinct(features: CellFeatures, separation: float, seed: int) -> Partition:
    members = features.clusters(MOST_CLASSES + 2, MOST_CLASSES - 2, np.random.default_rng(seed))
    path = Partition.of(features, members).refined(2 if features.is_texture else 1).merges(1)
    return next(each for each in path if len(each) <= MOST_CLASSES and each.separation >= separation)


def _best(partitions: Iterable[Partition], k: int, **default: None) -> Partition:
    return max(partitions, key=lambda partition: (min(len(partition), k), partition.score), **default)
