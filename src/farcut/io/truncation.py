"""Whether a video file is shorter than its container says. FFmpeg would end quietly where the file does."""

import os
import re
import struct
from pathlib import Path
from typing import BinaryIO

_HEAD, _TAIL = 2**12, 2**16  # bytes, of which the last hold a whole Ogg page
_MATROSKA_SEGMENT = re.compile(rb"(?s)\A\x1aE\xdf\xa3.{,96}?\x18S\x80g\x01\0(.{6})")
_ASF_PROPERTIES = re.compile(rb"(?s)\xa1\xdc\xab\x8cG\xa9\xcf\x11\x8e\xe4\0\xc0\x0c Se.{24}(.{8})")
_FLV_SIZE = re.compile(rb"(?s)\x08filesize\0(.{8})")
_TRAILERS = {"gif": b"\0;", "apng": b"IEND"}
_TS_PACKETS = 188, 192, 204


def is_cut_short(path: Path, container: str) -> bool:
    """Check a file whose format FFmpeg calls `container`. A live recording declares no size, and so passes."""
    size = path.stat().st_size
    with path.open("rb") as file:
        head = file.read(_HEAD)
        if container == "avi":
            return _riff_end(file) > size
        file.seek(max(size - _TAIL, 0))
        tail = file.read()
    if container == "ogg":
        return not _ends_ogg_stream(tail)
    if container in _TRAILERS:
        return _TRAILERS[container] not in tail.rstrip(b"\0\r\n")[-12:]
    if container == "mpegts":
        return head[:5].find(b"G") in (0, 4) and all(size % packet for packet in _TS_PACKETS)
    if found := _MATROSKA_SEGMENT.match(head):
        return found.end() + int.from_bytes(found[1]) > size
    if container == "asf" and (found := _ASF_PROPERTIES.search(head)):
        return int.from_bytes(found[1], "little") > size
    if container == "flv" and (found := _FLV_SIZE.search(head)):
        return bool(struct.unpack(">d", found[1])[0] > size)
    return False


def _riff_end(file: BinaryIO) -> int:
    """An AVI of over 1 GB is several RIFF chunks in a row."""
    end = file.seek(0)
    while file.read(4) == b"RIFF" and (length := int.from_bytes(file.read(4), "little")) != 0xFFFFFFFF:
        end = file.seek(length, os.SEEK_CUR)
    return end


def _ends_ogg_stream(tail: bytes) -> bool:
    """Whether the last page has the end-of-stream flag, and all the bytes that its header counts."""
    page = tail[tail.rfind(b"OggS\0") :]
    return len(page) > 27 and bool(page[5] & 4) and len(page) >= 27 + page[26] + sum(page[27 : 27 + page[26]])
