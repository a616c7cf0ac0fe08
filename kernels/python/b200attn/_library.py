"""The C API of b200attn.h, through ctypes."""

import ctypes
import enum
import functools
import os
from pathlib import Path

HEAD_DIM = 128
GENERAL = 0
LAST_STAGE = 18


class UnsupportedError(NotImplementedError):
    """The call is valid attention, but not one that these kernels take."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


class Status(enum.IntEnum):
    SUCCESS = 0
    INVALID_ARGUMENT = 1
    UNSUPPORTED = 2
    UNSUPPORTED_DEVICE = 3
    CUDA_ERROR = 4


class Strides(ctypes.Structure):
    _fields_ = [(name, ctypes.c_int64) for name in ("batch", "head", "row")]


class Params(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_size_t),
        *((name, ctypes.c_void_p) for name in "qkvo"),
        *((f"{name}_strides", Strides) for name in "qkvo"),
        *((name, ctypes.c_int64) for name in ("batch", "heads", "kv_heads", "q_len", "kv_len", "head_dim")),
        ("scale", ctypes.c_float),
        *((name, ctypes.c_int32) for name in ("dtype", "causal", "stage")),
        ("stream", ctypes.c_void_p),
    )


def find_built(pattern: str) -> Path | None:
    """Looks in the installed package, then in $B200SIM_BUILD, then in the build folder of the surrounding checkout."""
    package = Path(__file__).resolve().parent
    folders = (package, os.environ.get("B200SIM_BUILD"), package.parent.parent.parent / "build")
    return next((path for folder in folders if folder for path in sorted(Path(folder).resolve().glob(pattern))), None)


def require_built(pattern: str) -> Path:
    path = find_built(pattern)
    if path is None:
        raise FileNotFoundError(f"b200attn cannot find {pattern}: run `pip install .` or `./lab build` in the checkout")
    return path


@functools.cache
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL(str(require_built("lib/libb200attn.so")))
    library.b200attn_last_error.restype = ctypes.c_char_p
    return library


def raise_for(status: int, message: str) -> None:
    if status in (Status.UNSUPPORTED, Status.UNSUPPORTED_DEVICE):
        raise UnsupportedError(message)
    if status == Status.INVALID_ARGUMENT:
        raise ValueError(message)
    if status != Status.SUCCESS:
        raise RuntimeError(message)


def forward(params: Params) -> None:
    status = _library().b200attn_forward(ctypes.byref(params))
    if status != Status.SUCCESS:
        raise_for(status, _library().b200attn_last_error().decode())
