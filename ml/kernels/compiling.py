"""Compiling on first use, from a function's annotations, with the result kept on disk."""

import hashlib
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache, update_wrapper
from pathlib import Path
from typing import Annotated, Any, TypeVar, cast, get_args, get_type_hints

import numpy as np

from ml.arrays import Array
from ml.datasets.dataset import VISIT

Function = TypeVar("Function", bound=Callable[..., Any])
# Contiguous arrays, by their type and dimensions. Only these signatures are compiled, so no request waits for another.
Vector = Annotated[Array, np.float32, 1]
Matrix = Annotated[Array, np.float32, 2]
Blocks = Annotated[Array, np.float32, 3]
Doubles = Annotated[Array, np.float64, 1]
Indices = Annotated[Array, np.int64, 1]
SmallIndices = Annotated[Array, np.int32, 1]
IndexMatrix = Annotated[Array, np.int64, 2]
Mask = Annotated[Array, np.bool_, 1]
Visits = Annotated[Array, VISIT, 1]
# Sums may be reordered, which lets them run in vectors. Infinities keep their meaning.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract", "reassoc", "nsz"}}
_HELPERS: list[Callable[..., Any]] = []
_KERNELS: list["_Kernel"] = []
_compiling = threading.RLock()


def helper(function: Function) -> Function:
    """For kernels to call."""
    _HELPERS.append(function)
    return function


def kernel(function: Function, nogil: bool = False) -> Function:
    """For Python to call. It does not write into its arguments."""
    _KERNELS.append(_Kernel(function, nogil))
    return cast(Function, _KERNELS[-1])


def long_kernel(function: Function) -> Function:
    """One that lets other threads run meanwhile. A short one would lose more in getting the interpreter back."""
    return kernel(function, nogil=True)


def compile_all(backwards: bool = False) -> None:
    """Those of every module that has been imported. Two processes that start from opposite ends share the work."""
    for each in reversed(_KERNELS) if backwards else _KERNELS:
        each.compile()


def for_any_types(function: Function) -> Function:
    """For training, which can wait while it is compiled for each new type of argument, and may write into them."""
    import numba

    dispatcher = numba.njit(fastmath=_OPTIONS["fastmath"])(function)
    # Numba refuses if it finds no folder to write in.
    with suppress(RuntimeError):
        dispatcher.enable_caching()
    return cast(Function, dispatcher)


def packed(kind: type[Any], **members: Any) -> Any:
    """A named tuple whose arrays have the very types that it declares, as a kernel's argument must: no call checks."""
    for name, hint in get_type_hints(kind, include_extras=True).items():
        if get_args(hint):
            _, dtype, dimensions = get_args(hint)
            members[name] = np.require(members[name], dtype, ["C", "A", "W"])
            if members[name].ndim != dimensions:
                raise TypeError(f"{kind.__name__}.{name} must have {dimensions} dimensions")
    return kind(**members)


class _Kernel:
    """Numba is not imported until one is called: many commands never score."""

    def __init__(self, function: Callable[..., Any], nogil: bool) -> None:
        update_wrapper(self, function)
        self._nogil = nogil
        self._function = function
        self._compiled: Any = None
        self._arrays = [
            (at, np.dtype(get_args(hint)[1]), get_args(hint)[2])
            for at, hint in enumerate(_parameters(function))
            if get_args(hint)
        ]

    def __call__(self, *arguments: Any) -> Any:
        # Numba's own check would walk every member of the named tuples too, which takes a tenth of a request.
        for at, dtype, dimensions in self._arrays:
            array = arguments[at]
            if array.dtype != dtype or array.ndim != dimensions or not array.flags.c_contiguous:
                raise TypeError(f"{self._function.__name__}: argument {at} is not the array that it declares")
        return (self._compiled or self.compile())(*arguments)

    def compile(self) -> Any:
        with _compiling:
            self._compiled = self._compiled or _compiled(self._function, self._nogil)
        return self._compiled


def _compiled(function: Callable[..., Any], nogil: bool) -> Any:
    import numba
    from numba.extending import register_jitable

    while _HELPERS:
        register_jitable(no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(_HELPERS.pop())
    signature = tuple(_numba_type(hint, readonly=True) for hint in _parameters(function))
    dispatcher = numba.njit(nogil=nogil, **_OPTIONS)(function)
    config: Any = numba.config
    chosen = config.CACHE_DIR
    for folder in _cache_folders(chosen):
        config.CACHE_DIR = str(folder)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            dispatcher.enable_caching()
            dispatcher.compile(signature)
            break
        except (OSError, RuntimeError):
            # With no folder to write in, each start compiles again.
            dispatcher = numba.njit(nogil=nogil, **_OPTIONS)(function)
        finally:
            config.CACHE_DIR = chosen
    return dispatcher.compile(signature)


def _parameters(function: Callable[..., Any]) -> list[Any]:
    return [hint for name, hint in get_type_hints(function, include_extras=True).items() if name != "return"]


@cache
def _cache_folders(chosen: str) -> list[Path]:
    """Named by all of the sources, because Numba notices no change in a helper's file."""
    here = Path(__file__).parent
    sources = b"".join(path.read_bytes() for path in sorted(here.glob("*.py")))
    name = f"kernels-{hashlib.sha256(sources).hexdigest()[:12]}"
    parents = [Path(chosen)] * bool(chosen) + [here / "__pycache__"]
    # A container's user may have no home.
    with suppress(RuntimeError):
        parents.append(Path.home() / ".cache" / "cara")
    return [parent / name for parent in parents]


def _numba_type(hint: Any, readonly: bool) -> Any:
    import numba

    if get_args(hint):
        _, dtype, dimensions = get_args(hint)
        return numba.types.Array(numba.from_dtype(np.dtype(dtype)), dimensions, "C", readonly, aligned=dtype != VISIT)
    if issubclass(hint, tuple):
        members = [_numba_type(each, readonly=False) for each in get_type_hints(hint, include_extras=True).values()]
        return numba.types.BaseTuple.from_types(members, hint)
    return numba.typeof(hint())
