import ctypes
import os
import weakref
from collections.abc import Iterable, Iterator
from types import TracebackType
from typing import Any, Protocol

from . import _native
from ._cells import Cell, CellType, Data, pack, to_bytes, unpack
from ._errors import Error, UsageError
from ._native import StrPath

_BATCH_BYTES = 256 << 10


class Writable(Protocol):
    def write(self, data: bytes, /) -> object: ...


class _Output:
    """Passes a file's bytes to the caller's object, and keeps what that raises."""

    def __init__(self, stream: Writable) -> None:
        self.stream = stream
        self.raised: BaseException | None = None

    def write(self, _context: int, data: int, size: int) -> int:
        try:
            rest = _native.copy(ctypes.c_void_p(data), size)
            while rest:  # A raw file may take only a part.
                taken = self.stream.write(rest)
                rest = rest[taken:] if isinstance(taken, int) else b""
        except BaseException as raised:
            self.raised = raised
            return 0
        return size


def _abort(handle: _native.Handle, _callback: object) -> None:
    """Takes the callback so that it lives as long as the handle."""
    _native.drop("writer_abort", handle)


class Writer:
    """Writes sorted cells of one family as one HFile, to a local path or to an object with ``write``.

    The keywords are the flags of ``hfilekit write``. The file gets its name only when the writer closes, which a
    ``with`` block does unless it raises. Cells go to the library in batches, so a refused one may be reported by a
    later call. That aborts the writer. One thread may use it at a time.
    """

    def __init__(self, path: StrPath | Writable, **options: Any) -> None:
        job = _native.to_json(_native.as_job(options))
        self._output = callback = None
        if isinstance(path, str | os.PathLike):
            self._handle = _native.open_handle("writer_open", _native.c_string(path), job)
        elif hasattr(path, "write"):
            self._output = _Output(path)
            callback = _native.WriteCallback(self._output.write)
            self._handle = _native.open_handle("writer_open_callback", callback, None, job)
        else:
            raise TypeError(f"a Writer takes a path or a binary file, not a {type(path).__name__}")
        self._end = weakref.finalize(self, _abort, self._handle, callback)
        self._batch = bytearray()
        self._open = True
        self._failure: BaseException | None = None

    def append(
        self,
        row: Data,
        family: Data,
        qualifier: Data,
        value: Data = b"",
        timestamp: int | None = None,
        type: CellType = "Put",
        tags: Iterable[tuple[int, bytes]] = (),
    ) -> None:
        """Adds a cell. Text stands for its UTF-8 bytes. The default timestamp is when the writer was opened."""
        if not self._open:
            raise UsageError("the writer is closed") from self._failure
        self._batch += pack(
            to_bytes(row), to_bytes(family), to_bytes(qualifier), to_bytes(value), timestamp, type, tags
        )
        if len(self._batch) >= _BATCH_BYTES:
            self.flush()

    def flush(self) -> None:
        """Has the library check and take the cells so far. They reach the disk by ``close``."""
        batch, self._batch = bytes(self._batch), bytearray()
        self._call_or_abort("writer_append_packed", batch, len(batch), None)

    def set_file_info(self, key: str, value: Data) -> None:
        """Adds an entry to the file info."""
        value = to_bytes(value)
        _native.call("writer_set_file_info", self._handle, _native.c_string(key), value, len(value))

    def close(self) -> None:
        """Finishes the file. After a failure it raises that again, since there is no file."""
        if self._failure:
            raise self._failure
        if self._open:
            self.flush()
            self._call_or_abort("writer_close")
            self.abort()

    def abort(self) -> None:
        """Ends the writer and leaves no file. After ``close`` it does nothing."""
        self._open, self._batch = False, bytearray()
        self._end()

    def _call_or_abort(self, function: str, *arguments: Any) -> None:
        if not self._open:
            raise UsageError("the writer is closed") from self._failure
        try:
            _native.call(function, self._handle, *arguments)
        except BaseException as error:
            self.abort()
            self._failure = error
            if isinstance(error, Error) and self._output and self._output.raised:
                self._failure = self._output.raised
                raise self._failure from None
            raise

    def __enter__(self) -> "Writer":
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if kind is None:
            self.close()
        else:
            self.abort()


class Reader(Iterator[Cell]):
    """The cells that ``read`` gives. It closes at their end, after a ``with`` block, or when it is dropped."""

    def __init__(self, job: dict[str, Any]) -> None:
        self._handle = _native.open_handle("reader_open", _native.to_json(job))
        self._end = weakref.finalize(self, _native.drop, "reader_close", self._handle)
        self._cells: Iterator[Cell] = iter(())
        self._exhausted = False

    def __next__(self) -> Cell:
        while (cell := next(self._cells, None)) is None:
            if self._exhausted:
                raise StopIteration
            if not self._end.alive:
                raise UsageError("the reader is closed")
            batch, size = ctypes.c_void_p(), ctypes.c_size_t()
            _native.call("reader_next_packed", self._handle, ctypes.byref(batch), ctypes.byref(size))
            self._cells = unpack(_native.copy(batch, size.value))
            if size.value == 0:
                self._exhausted = True
                self.close()
        return cell

    def close(self) -> None:
        self._cells = iter(())
        self._end()

    def __enter__(self) -> "Reader":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def read(*paths: StrPath, **options: Any) -> Reader:
    """Returns the cells of HFiles and of folders of them, file by file. The keywords are the cluster's flags."""
    return Reader(_native.as_job(options) | {"inputs": paths})
