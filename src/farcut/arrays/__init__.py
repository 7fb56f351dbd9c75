"""Arrays of any size and in any place: windows, tiles, threads, files, Dask and the GPU."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Words = NDArray[np.uint16]
Labels = NDArray[np.unsignedinteger]
Mask = NDArray[np.bool_]
