"""--scheduler: label an image's tiles on a Dask cluster."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import dask
import numpy as np
from distributed import Client
from numpy.typing import NDArray

from farcut.arrays.threads import serially
from farcut.arrays.tiling import Window
from farcut.errors import FarcutError
from farcut.images.raster import Raster
from farcut.images.tile_plan import Compute, Runner

_PATIENCE = 10  # seconds
_NEEDS_CERTIFICATES = "TLS needs certificates, which Dask takes from distributed.comm.tls in its configuration"


@contextmanager
def cluster_runner(address: str) -> Iterator[Runner]:
    """Tiles are sent from here, so the workers need farcut but none of the files."""
    try:
        client = Client(address, set_as_default=False, timeout=_PATIENCE)
    except Exception as error:  # each protocol raises its own kinds
        reason = _NEEDS_CERTIFICATES if "SSLContext" in str(error) else error
        raise FarcutError(f"cannot reach a Dask scheduler at {address}: {reason}") from error

    def run(compute: Compute, jobs: Iterable[tuple[Raster, Window]]) -> Iterator[NDArray[Any]]:
        pending: deque[Any] = deque()
        most = 2 * max(sum(client.nthreads().values()), 1)  # so that the image is never all in flight
        for raster, tile in jobs:
            pending.append(client.submit(_on_worker, compute, raster, tile, pure=False))
            if len(pending) > most:
                yield _result(pending.popleft())
        while pending:
            yield _result(pending.popleft())

    with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
        yield run


def _on_worker(compute: Compute, raster: Raster, tile: Window) -> NDArray[Any]:
    with serially():
        return compute(raster, tile)


def _result(future: Any) -> NDArray[Any]:
    try:
        return np.asarray(future.result())
    except Exception as error:  # whatever a lost cluster or a worker without farcut raises
        raise FarcutError(f"the cluster could not label a tile: {error!r}") from error
