"""libhfilekit.so, as capi/hfilekit.h describes it. ctypes releases the GIL for each call."""

import ctypes
import functools
import json
import os
from ctypes import POINTER, byref, c_char_p, c_int32, c_int64, c_size_t, c_uint64, c_void_p
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any
from uuid import UUID

from ._errors import CellError, CorruptError, Error, ForkError, InternalError, PartialError, UsageError
from ._wording import with_keywords

StrPath = str | os.PathLike[str]
Handle = c_uint64
WriteCallback = ctypes.CFUNCTYPE(c_size_t, c_void_p, c_void_p, c_size_t)
ScanListener = ctypes.CFUNCTYPE(None, c_void_p, c_char_p, POINTER(c_int32))
_Reword = ctypes.CFUNCTYPE(None, c_void_p, c_size_t)

_ABI_VERSION = 1
_OK, _AGAIN = 0, 9
_ERRORS = {2: UsageError, 3: PartialError, 5: CellError, 6: CorruptError, 7: InternalError, 8: ForkError}


class ProgressStruct(ctypes.Structure):
    _fields_ = (("phase", ctypes.c_char * 32), ("done_bytes", c_int64), ("total_bytes", c_int64))


class Bytes(ctypes.Structure):
    _fields_ = (("data", c_char_p), ("size", c_size_t))


Condition = Bytes * 3

# Each function's parameters before the message.
_FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "writer_open": (c_char_p, c_char_p, POINTER(Handle)),
    "writer_open_callback": (WriteCallback, c_void_p, c_char_p, POINTER(Handle)),
    "writer_append_packed": (Handle, c_char_p, c_size_t, POINTER(c_size_t)),
    "writer_set_file_info": (Handle, c_char_p, c_char_p, c_size_t),
    "writer_close": (Handle,),
    "writer_abort": (Handle,),
    "reader_open": (c_char_p, POINTER(Handle)),
    "reader_next_packed": (Handle, POINTER(c_void_p), POINTER(c_size_t)),
    "reader_close": (Handle,),
    "job_start": (c_char_p, c_char_p, c_void_p, POINTER(Handle)),
    "job_write": (Handle, c_char_p, c_size_t, c_int32),
    "job_wait": (Handle, c_int32, POINTER(ProgressStruct)),
    "job_phase": (Handle, POINTER(c_void_p)),
    "job_cancel": (Handle,),
    "job_finish": (Handle, POINTER(c_void_p), POINTER(c_size_t)),
    "scan": (c_char_p, ScanListener, c_void_p, c_void_p),
    "putter_open": (c_char_p, POINTER(Handle), POINTER(Handle)),
    "putter_put": (Handle, POINTER(Condition), c_void_p, POINTER(Handle)),
    "putter_flush": (Handle, POINTER(Handle)),
    "putter_reset": (Handle, POINTER(Handle)),
    "putter_close": (Handle, POINTER(Handle)),
    "private_main": (POINTER(c_char_p), c_size_t, POINTER(c_int32)),
}


@functools.cache
def _library() -> ctypes.CDLL:
    """Loads the library at its first use, so that a process may fork until then."""
    library = ctypes.CDLL(str(Path(__file__).with_name("libhfilekit.so")))
    if library.hfk_abi_version() != _ABI_VERSION:
        raise InternalError("libhfilekit.so is not the one that this package was built with; install it again")
    for name, parameters in _FUNCTIONS.items():
        getattr(library, "hfk_" + name).argtypes = (*parameters, POINTER(c_void_p))
    library.hfk_free.argtypes, library.hfk_free.restype = (c_void_p,), None
    library.hfk_private_scan_reword.argtypes = (c_void_p, _Reword)
    library.hfk_private_scan_reword.restype = None
    return library


def call(name: str, *arguments: Any) -> bool:
    """Calls hfk_NAME and raises its error. False means that its time ran out."""
    message = c_void_p()
    status: int = getattr(_library(), "hfk_" + name)(*arguments, byref(message))
    if status not in (_OK, _AGAIN):
        raise _ERRORS.get(status, Error)(with_keywords(take(message).decode(errors="backslashreplace")))
    return status == _OK


def _reword(message: int, capacity: int) -> None:
    text = with_keywords(ctypes.string_at(message).decode(errors="backslashreplace")).encode() + b"\0"
    if len(text) <= capacity:
        ctypes.memmove(message, text, len(text))


_REWORD = _Reword(_reword)


def reword_errors(stream: int) -> None:
    """Makes the errors of a scan's stream name keywords, although another library raises them."""
    _library().hfk_private_scan_reword(stream, _REWORD)


def open_handle(name: str, *arguments: Any) -> Handle:
    handle = Handle()
    call(name, *arguments, byref(handle))
    return handle


def drop(name: str, handle: Handle) -> None:
    """Ends a handle whose outcome no longer matters, and which may be ended already."""
    getattr(_library(), "hfk_" + name)(handle, None)


def copy(memory: c_void_p, size: int) -> bytes:
    return bytes((ctypes.c_char * size).from_address(memory.value)) if memory.value else b""


def take(memory: c_void_p, size: int | None = None) -> bytes:
    """Returns a message or a result, and frees it."""
    try:
        return ctypes.string_at(memory) if size is None else copy(memory, size)
    finally:
        _library().hfk_free(memory)


def c_string(text: StrPath) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise UsageError(f"{text!r} holds a NUL character")
    return encoded


def as_job(keywords: dict[str, Any]) -> dict[str, Any]:
    """Returns keywords as a job, whose keys the library checks."""
    job = {key: value for key, value in keywords.items() if value is not None}
    if job.pop("no_create", False):
        if job.get("create"):
            raise UsageError("create and no_create contradict each other; give one")
        job["create"] = False
    return job


def to_json(request: dict[str, Any]) -> bytes:
    try:
        return json.dumps(request, default=_encode, ensure_ascii=False, allow_nan=False).encode()
    except (TypeError, ValueError) as error:
        raise UsageError(f"a keyword's value cannot be used: {error}") from None


def _encode(value: object) -> object:
    """Encodes a value in the form that the command's flags take."""
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, bytes | bytearray):
        return "".join(f"\\x{byte:02X}" for byte in value)
    if isinstance(value, timedelta):
        return f"{value.total_seconds():f}s"
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Decimal | UUID):
        return str(value)
    if hasattr(value, "tolist"):  # NumPy's numbers and arrays, and pandas' indexes
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} is not text, a number, a path, a list or a dict")
