"""Loads libcoulomb. ctypes releases the GIL for the length of each call."""

import os
from ctypes import CDLL, POINTER, c_char_p, c_double, c_int32, c_uint32, c_uint64
from ctypes import c_void_p as handle
from pathlib import Path
from typing import Any

from . import _abi
from ._errors import Error, InvalidError, error_for

# What the wheel brings, laid out like any other installation.
PREFIX = Path(__file__).parent / "prefix"
LIBRARY_FILE = os.environ.get("COULOMB_LIBRARY") or str(PREFIX / "lib/libcoulomb.so.1")

# For each function, what it returns and then what it takes.
SIGNATURES: dict[str, tuple[Any, ...]] = {
    "version": (c_char_p,),
    "last_error": (c_char_p,),
    "status_name": (c_char_p, c_int32),
    "value_name": (c_char_p, c_char_p, c_int32),
    "set_option": (c_int32, POINTER(_abi.Options), c_char_p, c_char_p),
    "connect": (c_int32, POINTER(_abi.ConnectOptions), POINTER(handle)),
    "disconnect": (None, handle),
    "set_timeout": (c_int32, handle, c_double),
    "endpoint": (c_char_p, handle),
    "get_server_info": (c_int32, handle, POINTER(_abi.ServerInfo)),
    "get_report": (c_int32, handle, POINTER(c_char_p)),
    "create": (
        c_int32,
        handle,
        POINTER(_abi.Description),
        POINTER(_abi.Options),
        POINTER(handle),
    ),
    "get_token": (c_int32, handle, POINTER(c_uint64)),
    "join": (c_int32, handle, c_uint64, c_uint32, POINTER(handle)),
    "destroy": (None, handle),
    "set_parameters": (c_int32, handle, POINTER(_abi.Parameters)),
    "get_plan": (c_int32, handle, POINTER(_abi.Plan)),
    "get_shape": (c_int32, handle, POINTER(_abi.Shape)),
    "get_buffers": (c_int32, handle, POINTER(_abi.Buffers)),
    "submit": (c_int32, handle, POINTER(_abi.Step)),
    "wait": (c_int32, handle, POINTER(_abi.Result)),
    "evaluate_batch": (c_int32, handle, POINTER(_abi.Batch)),
}


def _load() -> CDLL:
    try:
        loaded = CDLL(LIBRARY_FILE)
    except OSError as cause:
        raise ImportError(f"cannot load {LIBRARY_FILE}: {cause}") from None
    for name, (returned, *taken) in SIGNATURES.items():
        function = getattr(loaded, f"coulomb_{name}")
        function.restype, function.argtypes = returned, taken
    return loaded


library = _load()


def last_error(status: int) -> Error:
    """The message is kept for each thread, so call this on the one that failed."""
    message = library.coulomb_last_error().decode(errors="replace")
    return error_for(library.coulomb_status_name(status).decode(), message)


def check(status: int) -> None:
    if status != _abi.OK:
        raise last_error(status)


def word_for(option: str, value: int) -> str:
    word: bytes = library.coulomb_value_name(option.encode(), value)
    return word.decode()


def c_text(name: str, text: str | os.PathLike[str] | None) -> bytes | None:
    if text is None:
        return None
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise InvalidError(f"{name} holds a null character")
    return encoded
