"""The dictionaries of a full-range method."""

import numpy as np

from farcut.errors import FarcutError
from farcut.limits import MAX_FEATURE_LENGTH
from farcut.methods.sampling import Sample
from farcut.methods.scaling import fit_scaling
from farcut.methods.words import CONTRAST_FLOOR, WordMaps, assign_pieces, learn_dictionary
from farcut.settings import FullRange
from farcut.stages.dictionary import Vocabulary
from farcut.stages.features import Patches, Sift


def features_of(method: FullRange) -> list[Patches]:
    known: dict[str, Patches] = {
        "intensities": Patches(size=1),
        "patches": Patches(size=method.patch_size),
        "normalised-patches": Patches(size=method.patch_size, contrast_floor=CONTRAST_FLOOR),
        "sift": Sift(size=method.sift_bin, contrast_floor=CONTRAST_FLOOR),
    }
    return [known[name] for name in method.features]


def spread_of(method: FullRange) -> int:
    """How far from its middle a patch lends its word to other pixels."""
    return method.patch_size // 2 if method.similarity == "patch-pixels" else 0


def count_maps(method: FullRange, ndim: int) -> int:
    return len(method.features) * int((2 * spread_of(method) + 1) ** ndim)


def learn_words(
    sample: Sample, method: FullRange, rng: np.random.Generator
) -> tuple[Vocabulary, list[WordMaps]]:
    """Learn the dictionaries, and give each piece its word maps."""
    scaling, ndim = fit_scaling(sample.values), sample.positions.shape[1]
    if "sift" in method.features and ndim != 2:
        raise FarcutError(f"SIFT needs a 2-D image, and this one is {ndim}-D: use patches")
    length = method.patch_size**ndim * len(scaling.channels)
    if length > MAX_FEATURE_LENGTH and any("patches" in name for name in method.features):
        raise FarcutError(
            f"a patch would hold {length} values, and the limit is {MAX_FEATURE_LENGTH}: "
            "use a smaller patch_size or fewer channels"
        )
    learnt = (learn_dictionary(sample, scaling, each, method.n_words, rng) for each in features_of(method))
    vocabulary = Vocabulary(tuple(learnt), spread_of(method))
    return vocabulary, assign_pieces(vocabulary, sample)
