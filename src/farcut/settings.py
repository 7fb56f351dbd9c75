"""The methods' settings, and their names. Nothing heavy is imported, so that the command's help is quick."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar

from farcut.errors import FarcutError, check_choice, check_integer, check_number
from farcut.limits import MAX_WORDS

FEATURES = ("intensities", "patches", "normalised-patches", "sift")
SIMILARITIES = ("normalised", "binary", "word-weighted", "patch-pixels")


@dataclass(frozen=True, kw_only=True)
class Auto:
    """The default method. `scale` is the radius in pixels over which neighbours vote, or None to choose it."""

    scale: float | None = None

    whole_image: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if self.scale is not None:
            check_number("scale", self.scale, 0.5, 128)


@dataclass(frozen=True, kw_only=True)
class FullRange:
    """Spectral segmentation with the affinity W = S + αP. The defaults are those of ``paper-large``.

    S links pixels that have the same word, however far apart, and P is a Gaussian blur.

    Parameters
    ----------
    features
        One or more of "intensities", "patches", "normalised-patches" and "sift" (2-D only).
        Each gets a dictionary, and S is the mean of their similarities.
    n_words
        The size of each dictionary.
    patch_size
        M, the odd side of a patch in pixels.
    sift_bin
        The side in pixels of each of SIFT's 4 × 4 bins.
    similarity
        With B the pixel-to-word matrix: "normalised" is B diag(Bᵀ1)⁻¹ Bᵀ, "binary" is BBᵀ and
        "word-weighted" is BABᵀ. "patch-pixels" is normalised, and links a pixel to its place in
        each patch that covers it. Binary and word-weighted need the whole-image solve.
    word_sigma
        The width of the Gaussian in A, as a share of the root-mean-square distance between words.
    sigma
        σ, the width of P, in pixels of the finest axis.
    alpha
        α, the weight of P.
    exact
        Solve the eigenproblem on the whole image, instead of fitting a Model to a sample.
    sample_pixels
        About how many pixels a Model is fitted to.

    References
    ----------
    V. A. Dahl and A. B. Dahl, Global Similarity with Additive Smoothness for Spectral Segmentation, SSVM 2019.

    Examples
    --------
    >>> FullRange(features=["patches", "sift"], n_words=500, sigma=8, alpha=4).features
    ('patches', 'sift')
    """

    features: str | Sequence[str] = ("patches",)
    n_words: int = 200
    patch_size: int = 3
    sift_bin: int = 3
    similarity: str = "normalised"
    word_sigma: float = 0.25
    sigma: float = 1
    alpha: float = 15
    exact: bool = False
    sample_pixels: int = 2**22

    def __post_init__(self) -> None:
        names = (self.features,) if isinstance(self.features, str) else tuple(self.features)
        object.__setattr__(self, "features", tuple(dict.fromkeys(names)))
        for name in names or ("",):
            check_choice("features", name, FEATURES)
        check_choice("similarity", self.similarity, SIMILARITIES)
        check_integer("n_words", self.n_words, 1, MAX_WORDS // len(self.features))
        check_integer("patch_size", self.patch_size, 1, 63)
        check_integer("sift_bin", self.sift_bin, 1, 32)
        check_integer("sample_pixels", self.sample_pixels, 2**12)
        check_number("word_sigma", self.word_sigma, 0.001, 1000)
        check_number("sigma", self.sigma, 0.1, 256)
        check_number("alpha", self.alpha, 0, 1000)
        if self.patch_size % 2 == 0:
            raise FarcutError(f"patch_size must be odd, so that a patch has a middle, not {self.patch_size}")

    @property
    def whole_image(self) -> bool:
        """Whether these settings need the whole-image solve, which gives labels but no Model."""
        return self.exact or self.similarity in ("binary", "word-weighted")


@dataclass(frozen=True, kw_only=True)
class WGKS:
    """Kernel k-means with a weighted sum of Gaussian kernels, one per feature.

    Parameters
    ----------
    features
        Some of the features, or None for all. A colour image has R, G, B, row, column, r, g, b
        (normalised), H, S, V, Y, Cb and Cr. Any other has channel-1, channel-2 and so on, row and
        column, and slice if it is a volume. RGB, rgb, HSV, YCbCr, channels and position name groups.
    equal_weights
        Give every feature the same weight (the paper's GKS), and not its relevance.
    sigma
        The width of the kernels, or several widths, of which F_RC picks one.
    variance
        The share of the variance that the relevance analysis keeps, and that k − 1 axes must explain.

    References
    ----------
    S. Molina-Giraldo et al., Image Segmentation Based on Multi-Kernel Learning and Feature Relevance Analysis,
    IBERAMIA 2012.

    Examples
    --------
    >>> WGKS(features=["HSV", "position"], sigma=0.45).sigma
    (0.45,)
    """

    features: str | Sequence[str] | None = None
    equal_weights: bool = False
    sigma: float | Sequence[float] = (0.15, 0.3, 0.45, 0.6, 0.75, 0.9)
    variance: float = 0.95

    whole_image: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if self.features is not None:
            names = (self.features,) if isinstance(self.features, str) else tuple(self.features)
            object.__setattr__(self, "features", names)
        object.__setattr__(self, "sigma", self.sigmas)
        if self.features == () or not self.sigmas:
            raise FarcutError("WGKS needs at least one feature and one sigma")
        for sigma in self.sigmas:
            check_number("sigma", sigma, 0.01, 100)
        check_number("variance", self.variance, 0.01, 1)

    @property
    def sigmas(self) -> tuple[float, ...]:
        return tuple(self.sigma) if isinstance(self.sigma, Iterable) else (self.sigma,)


Method = Auto | FullRange | WGKS

METHODS: dict[str, Method] = {
    "auto": Auto(),
    "paper-texture": FullRange(features="sift", n_words=500, sigma=8, alpha=4),
    "paper-natural": FullRange(features=("patches", "normalised-patches"), n_words=1000, sigma=3, alpha=3),
    "paper-large": FullRange(features="patches", n_words=200, sigma=1, alpha=15),
    "wgks": WGKS(),
}


def resolve(method: str | Method, **changes: Any) -> Method:
    """The settings that `method` names or is, with each of `changes` that is not None."""
    if not isinstance(method, Method):
        check_choice("method", method, tuple(METHODS))
    settings = method if isinstance(method, Method) else METHODS[method]
    given = {key: value for key, value in changes.items() if value is not None}
    if foreign := sorted(given.keys() - {field.name for field in fields(settings)}):
        name = method if isinstance(method, str) else type(method).__name__
        owners = [other for other, each in METHODS.items() if hasattr(each, foreign[0])]
        raise FarcutError(f"the method {name} has no setting {foreign[0]}, which is for {', '.join(owners)}")
    return replace(settings, **given)
