"""Cells, and the packed batches in which they cross to the library (capi/hfilekit.h)."""

import struct
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from ._errors import CellError

CellType = Literal["Put", "Delete", "DeleteFamilyVersion", "DeleteColumn", "DeleteFamily"]
Data = bytes | bytearray | memoryview | str

_CODES: dict[CellType, int] = {"Put": 4, "Delete": 8, "DeleteFamilyVersion": 10, "DeleteColumn": 12, "DeleteFamily": 14}
_TYPES = {code: name for name, code in _CODES.items()}
_DEFAULT_TIMESTAMP = -(2**63)
_HEADER = struct.Struct("<q6I")
_TAG_HEADER = struct.Struct(">HB")


class Tag(NamedTuple):
    """What HBase keeps with a cell and does not show to clients. Type 8 is a TTL: 8 bytes of milliseconds."""

    type: int
    value: bytes


class Cell(NamedTuple):
    """One version of one column of one row. ``writer.append(*cell)`` writes it."""

    row: bytes
    family: bytes
    qualifier: bytes
    value: bytes
    timestamp: int
    type: CellType = "Put"
    tags: tuple[Tag, ...] = ()


def to_bytes(data: Data) -> bytes:
    if data.__class__ is bytes:
        return data
    return data.encode() if isinstance(data, str) else bytes(memoryview(data))


def pack(
    row: bytes,
    family: bytes,
    qualifier: bytes,
    value: bytes,
    timestamp: int | None,
    cell_type: CellType,
    tags: Iterable[tuple[int, bytes]],
) -> bytes:
    try:
        packed_tags = b"".join(_TAG_HEADER.pack(len(data) + 1, kind) + data for kind, data in tags) if tags else b""
        header = _HEADER.pack(
            _DEFAULT_TIMESTAMP if timestamp is None else timestamp,
            _CODES[cell_type],
            len(row),
            len(family),
            len(qualifier),
            len(value),
            len(packed_tags),
        )
    except KeyError:
        raise CellError(f"{cell_type!r} is not a type of cell; use one of {', '.join(_CODES)}") from None
    except struct.error as error:
        raise CellError(f"the timestamp, a tag or a size in row {row[:80]!r} does not fit: {error}") from None
    return b"".join((header, row, family, qualifier, value, packed_tags))


def unpack(batch: bytes) -> Iterator[Cell]:
    end = 0
    while end < len(batch):
        timestamp, code, row_size, family_size, qualifier_size, value_size, tags_size = _HEADER.unpack_from(batch, end)
        row = end + _HEADER.size
        family = row + row_size
        qualifier = family + family_size
        value = qualifier + qualifier_size
        tags = value + value_size
        end = tags + tags_size
        yield Cell(
            batch[row:family],
            batch[family:qualifier],
            batch[qualifier:value],
            batch[value:tags],
            timestamp,
            _TYPES[code],
            tuple(_unpack_tags(batch, tags, end)) if tags_size else (),
        )


def _unpack_tags(batch: bytes, at: int, end: int) -> Iterator[Tag]:
    while at < end:
        size, kind = _TAG_HEADER.unpack_from(batch, at)
        value = at + _TAG_HEADER.size
        at = value + size - 1
        yield Tag(kind, batch[value:at])
