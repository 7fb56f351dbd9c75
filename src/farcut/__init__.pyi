from . import metrics
from .api import fit, fitter, problem, segment
from .errors import FarcutError, FarcutWarning
from .images.glass import tissue_mask
from .images.image import Georeference, Image
from .images.video import Video
from .io.geojson import write_geojson
from .io.reading import read
from .io.tables import write_table
from .io.truth import read_labels
from .io.videos import read_video
from .io.writing import write_labels
from .methods.fitting import Fitter
from .methods.full_range.eigen import eigenpairs
from .methods.full_range.exact import Problem, Solution
from .model.model import Model
from .model.reports import AutoModel, Convergence, FullRangeModel, WGKSModel, load
from .regions.measuring import measure
from .regions.splitting import Regions, split
from .settings import WGKS, FullRange

__all__ = [
    "WGKS",
    "AutoModel",
    "Convergence",
    "FarcutError",
    "FarcutWarning",
    "Fitter",
    "FullRange",
    "FullRangeModel",
    "Georeference",
    "Image",
    "Model",
    "Problem",
    "Regions",
    "Solution",
    "Video",
    "WGKSModel",
    "eigenpairs",
    "fit",
    "fitter",
    "load",
    "measure",
    "metrics",
    "problem",
    "read",
    "read_labels",
    "read_video",
    "segment",
    "split",
    "tissue_mask",
    "write_geojson",
    "write_labels",
    "write_table",
]
