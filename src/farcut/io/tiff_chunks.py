"""Read windows of a TIFF, decoding only the tiles or strips that they touch."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray

from farcut.arrays.tiling import Shape, Window, corner_of
from farcut.arrays.windowed import Read
from farcut.io.chunks import from_chunks


def window_reader(parts: Sequence[tifffile.TiffPageSeries], shape: Shape) -> Read:
    """Make a reader for `parts`, which follow each other in an array of `shape`. It outlives the open file."""
    first, page = parts[0], parts[0].keyframe
    if len(parts) == 1 and first.dataoffset is not None:
        path, offset = page.parent.filehandle.path, first.dataoffset
        dtype = first.dtype.newbyteorder(page.parent.byteorder)
        return lambda w: np.memmap(path, dtype, "r", offset, shape)[w].view(np.ndarray).astype(first.dtype)
    pages: list[Any] = [each for part in parts for each in part.pages]
    places = [(Path(each.parent.filehandle.path), each.dataoffsets, each.databytecounts) for each in pages]
    chunks = (1,) * (len(shape) - len(page.chunks)) + page.chunks
    counts, decode = [-(-n // side) for n, side in zip(shape, chunks, strict=True)], page.decode

    def decode_chunk(window: Window) -> NDArray[Any]:
        number = int(np.ravel_multi_index(tuple(np.floor_divide(corner_of(window), chunks)), counts))
        page_number, index = divmod(number, math.prod(page.chunked))
        path, offsets, sizes = places[page_number]
        if not (offsets[index] and sizes[index]):
            return np.broadcast_to(np.array(page.nodata, first.dtype), chunks)
        with path.open("rb") as file:
            file.seek(offsets[index])
            encoded = file.read(sizes[index])
        segment = decode(encoded, index, jpegtables=page.jpegtables, jpegheader=page.jpegheader)[0]
        assert segment is not None
        # It comes as (slices, rows, columns, samples), and may be cut off at the image's border.
        segment = segment if page.shaped[-1] > 1 else segment[..., 0]
        segment = segment if page.tiledepth > 1 else segment[0]
        return segment[(None,) * (len(shape) - segment.ndim)]

    return from_chunks(shape, first.dtype, chunks, decode_chunk)


def ends_past_file(page: tifffile.TiffPage | tifffile.TiffFrame) -> bool:
    return bool(max(np.add(page.dataoffsets, page.databytecounts)) > page.parent.filehandle.size)
