from . import metrics
from .api import compare, fit, segment
from .auto.model import AutoModel
from .errors import FarcutError, FarcutWarning
from .full_range.convergence import Convergence
from .full_range.eigen import eigenpairs
from .full_range.exact import Problem, Solution, problem
from .full_range.model import FullRangeModel
from .full_range.settings import FullRange
from .image import Image
from .io.reading import read
from .io.truth import read_labels
from .model import Model
from .regions.splitting import Regions, split
from .wgks.model import WGKSModel
from .wgks.settings import WGKS

__all__ = [
    "WGKS",
    "AutoModel",
    "Convergence",
    "FarcutError",
    "FarcutWarning",
    "FullRange",
    "FullRangeModel",
    "Image",
    "Model",
    "Problem",
    "Regions",
    "Solution",
    "WGKSModel",
    "compare",
    "eigenpairs",
    "fit",
    "metrics",
    "problem",
    "read",
    "read_labels",
    "segment",
    "split",
]
