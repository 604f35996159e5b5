import gc
import io
import os
import time
from pathlib import Path

import pytest

import hfilekit
from hfilekit import Cell, Tag


def write(target, cells, **options):
    with hfilekit.Writer(target, **options) as w:
        for cell in cells:
            w.append(*cell)


def many(count=30_000):
    return [Cell(b"%08d" % i, b"cf", b"q", b"a value that fills many blocks", 5) for i in range(count)]


def test_cells_come_back():
    cells = [
        Cell(b"\x00", b"cf", b"", b"", 2**63 - 1, "DeleteFamily"),
        Cell(b"\x00", b"cf", b"q", b"\xff" * 1_000_000, 0, "Put", (Tag(8, bytes(8)), Tag(200, b""))),
        *many(),
    ]
    write(Path("f"), cells, compression="zstd", encoding="fast_diff")
    assert list(hfilekit.read("f")) == cells


def test_the_defaults_are_put_and_the_time_of_opening():
    before = time.time_ns() // 10**6
    with hfilekit.Writer("f") as w:
        after = time.time_ns() // 10**6
        w.append("é", bytearray(b"cf"), memoryview(b"quad").cast("I"), b"v")
    (cell,) = hfilekit.read("f")
    assert cell == Cell("é".encode(), b"cf", b"quad", b"v", cell.timestamp, "Put")
    assert before <= cell.timestamp <= after


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ((b"a", b"cf", b"q"), "sorts before b/cf:q"),
        ((b"c", b"other", b"q"), "another family"),
        ((b"", b"cf", b"q"), "row key is empty"),
        ((b"c", b"cf", b"q", b"", -1), "negative"),
        ((b"c", b"cf", b"q", b"", 2**63), "does not fit"),
        ((b"c", b"cf", b"q", b"", 1, "Remove"), "not a type of cell"),
    ],
)
def test_a_refused_cell_leaves_no_file(cell, message):
    with pytest.raises(hfilekit.CellError, match=message):
        write("f", [(b"b", b"cf", b"q"), cell])
    assert os.listdir() == []


def test_a_failure_that_was_ignored_is_raised_again_by_close():
    w = hfilekit.Writer("f")
    w.append(b"", b"cf", b"q")
    with pytest.raises(hfilekit.CellError):
        w.flush()
    with pytest.raises(hfilekit.UsageError, match="closed"):
        w.append(b"a", b"cf", b"q")
    with pytest.raises(hfilekit.CellError):
        w.close()


def test_a_writer_that_is_not_closed_leaves_no_file():
    with pytest.raises(KeyError):
        write("f", ({}[cell] for cell in many(1)))
    hfilekit.Writer("g").append(b"a", b"cf", b"q")
    gc.collect()
    assert os.listdir() == []


def test_a_file_object_gets_the_same_bytes_even_if_it_takes_few_at_a_time():
    class Slow(io.BytesIO):
        def write(self, data):
            return super().write(data[:50_000])

    write("f", many(), created=1)
    write(stream := Slow(), many(), created=1, threads=2)
    assert stream.getvalue() == Path("f").read_bytes()


def test_a_file_objects_exception_comes_back_as_itself():
    with open("/dev/full", "wb", buffering=0) as full, pytest.raises(OSError, match="No space left"):
        write(full, many())


@pytest.mark.parametrize(
    ("path", "options", "message"),
    [
        ("f", {"compresion": "gz"}, 'unknown key "compresion"'),
        ("f", {"compression": "rar"}, "rar"),
        ("f", {"block_size": object()}, "cannot be used"),
        ("f\0g", {}, "NUL"),
    ],
)
def test_wrong_usage(path, options, message):
    with pytest.raises(hfilekit.UsageError, match=message):
        hfilekit.Writer(path, **options)


def test_a_damaged_or_closed_file_never_passes_for_a_short_one():
    write("f", many())
    with hfilekit.read("f") as cells:
        next(cells)
    with pytest.raises(hfilekit.UsageError, match="closed"):
        next(cells)
    with open("f", "r+b") as file:
        file.seek(1_000_000)
        file.write(b"damage")
    with pytest.raises(hfilekit.CorruptError, match="checksum"):
        list(hfilekit.read("f"))
    with pytest.raises(hfilekit.CorruptError):
        hfilekit.verify("f")
