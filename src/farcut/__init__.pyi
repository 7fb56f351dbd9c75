from . import metrics
from .api import fit, segment
from .errors import FarcutError, FarcutWarning
from .full_range.convergence import Convergence
from .full_range.eigen import eigenpairs
from .full_range.exact import Problem, Solution, problem
from .full_range.model import FullRangeModel
from .full_range.settings import FullRange
from .image import Image
from .io.reading import read
from .model import Model

__all__ = [
    "Convergence",
    "FarcutError",
    "FarcutWarning",
    "FullRange",
    "FullRangeModel",
    "Image",
    "Model",
    "Problem",
    "Solution",
    "eigenpairs",
    "fit",
    "metrics",
    "problem",
    "read",
    "segment",
]
