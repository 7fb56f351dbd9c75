from . import metrics
from .api import compare, fit, segment
from .auto.model import AutoModel
from .errors import FarcutError, FarcutWarning
from .full_range.convergence import Convergence
from .full_range.eigen import eigenpairs
from .full_range.exact import Problem, Solution, problem
from .full_range.model import FullRangeModel
from .full_range.settings import FullRange
from .glass import tissue_mask
from .image import Georeference, Image
from .io.geojson import write_geojson
from .io.model_file import load
from .io.reading import read
from .io.tables import write_table
from .io.truth import read_labels
from .io.writing import write_labels
from .measuring import measure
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
    "Georeference",
    "Image",
    "Model",
    "Problem",
    "Regions",
    "Solution",
    "WGKSModel",
    "compare",
    "eigenpairs",
    "fit",
    "load",
    "measure",
    "metrics",
    "problem",
    "read",
    "read_labels",
    "segment",
    "split",
    "tissue_mask",
    "write_geojson",
    "write_labels",
    "write_table",
]
