"""Voxels as a run of bytes, plain or compressed."""

import io
import math
import os
import struct
import zlib
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import BinaryIO

import numpy as np

CHUNK_BYTES = 1 << 22
THREADS = min(8, os.cpu_count() or 1)


def read_voxels(stream: io.BufferedIOBase, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """Raises EOFError if the stream ends early."""
    voxels = np.empty(math.prod(shape), dtype.newbyteorder("="))
    for chunk in chunks_of(voxels):  # a gzip stream would read it all into a second buffer
        if stream.readinto(chunk) != len(chunk):
            raise EOFError
    if not dtype.isnative:
        voxels.byteswap(inplace=True)
    return voxels.reshape(shape)


def storable(voxels: np.ndarray) -> np.ndarray:
    """The voxels in one little-endian block, of a type that every format has."""
    dtype = voxels.dtype
    if dtype.kind == "f":
        dtype = np.dtype("f4" if dtype.itemsize <= 4 else "f8")
    return np.ascontiguousarray(voxels, dtype.newbyteorder("<"))


def chunks_of(voxels: np.ndarray) -> Iterator[memoryview]:
    block = voxels.reshape(-1).view(np.uint8).data
    return (block[start : start + CHUNK_BYTES] for start in range(0, len(block), CHUNK_BYTES))


def write_gzip(stream: BinaryIO, chunks: Iterable[bytes | memoryview]) -> None:
    """One ordinary gzip member, compressed on several cores.

    Only runs (the zeroed air) are looked for. A search for other repeats takes three times as long, and
    finds few in float values.
    """

    def deflate(chunk: bytes | memoryview) -> bytes:
        compressor = zlib.compressobj(1, zlib.DEFLATED, -zlib.MAX_WBITS, 9, zlib.Z_RLE)
        return compressor.compress(chunk) + compressor.flush(zlib.Z_SYNC_FLUSH)

    chunks = list(chunks)
    checksum = 0
    stream.write(b"\x1f\x8b\x08\0\0\0\0\0\0\xff")  # no file name and no time
    with ThreadPoolExecutor(THREADS) as pool:
        for chunk, deflated in zip(chunks, pool.map(deflate, chunks), strict=True):
            checksum = zlib.crc32(chunk, checksum)
            stream.write(deflated)
    stream.write(zlib.compressobj(wbits=-zlib.MAX_WBITS).flush())
    stream.write(struct.pack("<II", checksum, sum(map(len, chunks)) % 2**32))
