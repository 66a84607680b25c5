from collections.abc import Callable, Iterable, Sequence
from os import PathLike
from typing import Any, Literal, Self, TypeAlias, TypeVar, final, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
from scipy.sparse import csr_array, csr_matrix

from isokern._results import Extrema, GroupStats, Histogram, Image, Info, Mode, Position, Stats
from isokern._stack import Stack

__all__ = [
    "VERSION",
    "Buffer",
    "Device",
    "Feeder",
    "Header",
    "Labels",
    "Projections",
    "TruncatedError",
    "Wavelet",
    "bands",
    "devices",
]

_Array: TypeAlias = NDArray[Any]
_Bytes: TypeAlias = bytes | bytearray | memoryview | _Array
_Axis: TypeAlias = int | Sequence[int]
_Csr: TypeAlias = csr_array[Any] | csr_matrix[Any]
_Dialect: TypeAlias = Literal["specification", "cbflib"]
_Frames: TypeAlias = str | PathLike[str] | Iterable[Any] | Buffer
_Gradient: TypeAlias = Literal[1, 3, 5, 7, "scharr"]
_Path: TypeAlias = str | PathLike[str]
_Shape: TypeAlias = int | Sequence[int]
_Wavelet: TypeAlias = str | Wavelet
_Shrink: TypeAlias = float | Sequence[float | dict[str, float]]
_Out = TypeVar("_Out", bound=_Array | Buffer)

VERSION: str

def devices() -> dict[str, Info]: ...

class TruncatedError(ValueError): ...

@final
class Feeder:
    def put_file(self, path: str) -> bool: ...
    def put_chunk(
        self, data: bytes, shape: _Shape, dtype: DTypeLike, detector: str, no_data: int | None
    ) -> bool: ...
    def put_array(self, frame: ArrayLike, detector: str, no_data: int | None) -> bool: ...
    def put_error(self) -> bool: ...
    def close(self) -> None: ...

@final
class Projections:
    def __new__(cls, saved: bytes) -> Self: ...
    def to_bytes(self) -> bytes: ...
    def read(self, name: str) -> _Array: ...
    def merged(self, later: Projections) -> Projections: ...
    @property
    def has_moments(self) -> bool: ...
    @property
    def valid(self) -> list[float | None]: ...

@final
class Buffer:
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...
    def numpy(self) -> _Array: ...
    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> _Array: ...
    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...

@final
class Header:
    def __new__(cls, text: bytes, element: str | None = None) -> Self: ...
    @property
    def text(self) -> str: ...
    @property
    def contents(self) -> str | None: ...
    @property
    def pilatus(self) -> dict[str, Any]: ...
    @property
    def min_valid(self) -> int | None: ...
    @property
    def max_valid(self) -> int | None: ...
    @property
    def no_data(self) -> float | None: ...
    def items(self) -> list[tuple[str, str]]: ...
    def get(self, tag: str) -> str | None: ...
    def __getitem__(self, tag: str, /) -> str: ...
    def __contains__(self, tag: str, /) -> bool: ...

@final
class Labels:
    def __new__(cls, labels: ArrayLike) -> Self: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def groups(self) -> int: ...

@final
class Wavelet:
    def __new__(
        cls,
        steps: Sequence[tuple[str, int, Sequence[float]]],
        gains: tuple[float, float] = (1.0, 1.0),
    ) -> Wavelet: ...
    def __getnewargs__(self) -> tuple[Any, ...]: ...
    @staticmethod
    def names() -> list[str]: ...

def bands(
    c: Any, levels: int = 1, origin: tuple[int, int] = (0, 0), *, axes: _Shape | None = None
) -> list[Any]: ...

@final
class Device:
    def __new__(cls, name: str | None = "cpu") -> Self: ...
    @property
    def info(self) -> Info: ...
    def upload(self, a: ArrayLike) -> Buffer: ...
    def zeros(self, shape: _Shape, dtype: DTypeLike | None = None) -> Buffer: ...
    def release_scratch(self) -> None: ...
    def check(
        self, op: str | None = None, *, seed: int | None = None, full: bool = False
    ) -> dict[str, Any]: ...
    @overload
    def sum(
        self, a: ArrayLike, axis: None = None, keepdims: Literal[False] = False, *, out: None = None
    ) -> float: ...
    @overload
    def sum(
        self, a: Buffer, axis: _Axis, keepdims: bool = False, *, out: None = None
    ) -> Buffer: ...
    @overload
    def sum(
        self, a: ArrayLike, axis: _Axis | None = None, keepdims: bool = False, *, out: None = None
    ) -> _Array: ...
    @overload
    def sum(
        self, a: ArrayLike, axis: _Axis | None = None, keepdims: bool = False, *, out: _Out
    ) -> _Out: ...
    @overload
    def min(
        self, a: ArrayLike, axis: None = None, keepdims: Literal[False] = False, *, out: None = None
    ) -> float: ...
    @overload
    def min(
        self, a: Buffer, axis: _Axis, keepdims: bool = False, *, out: None = None
    ) -> Buffer: ...
    @overload
    def min(
        self, a: ArrayLike, axis: _Axis | None = None, keepdims: bool = False, *, out: None = None
    ) -> _Array: ...
    @overload
    def min(
        self, a: ArrayLike, axis: _Axis | None = None, keepdims: bool = False, *, out: _Out
    ) -> _Out: ...
    @overload
    def max(
        self, a: ArrayLike, axis: None = None, keepdims: Literal[False] = False, *, out: None = None
    ) -> float: ...
    @overload
    def max(
        self, a: Buffer, axis: _Axis, keepdims: bool = False, *, out: None = None
    ) -> Buffer: ...
    @overload
    def max(
        self, a: ArrayLike, axis: _Axis | None = None, keepdims: bool = False, *, out: None = None
    ) -> _Array: ...
    @overload
    def max(
        self, a: ArrayLike, axis: _Axis | None = None, keepdims: bool = False, *, out: _Out
    ) -> _Out: ...
    @overload
    def mean(
        self,
        a: ArrayLike,
        axis: None = None,
        keepdims: Literal[False] = False,
        *,
        include: ArrayLike | None = None,
        min_valid: float | None = None,
        max_valid: float | None = None,
        out: None = None,
    ) -> float: ...
    @overload
    def mean(
        self,
        a: Buffer,
        axis: _Axis,
        keepdims: bool = False,
        *,
        include: ArrayLike | None = None,
        min_valid: float | None = None,
        max_valid: float | None = None,
        out: None = None,
    ) -> Buffer: ...
    @overload
    def mean(
        self,
        a: ArrayLike,
        axis: _Axis | None = None,
        keepdims: bool = False,
        *,
        include: ArrayLike | None = None,
        min_valid: float | None = None,
        max_valid: float | None = None,
        out: None = None,
    ) -> _Array: ...
    @overload
    def mean(
        self,
        a: ArrayLike,
        axis: _Axis | None = None,
        keepdims: bool = False,
        *,
        include: ArrayLike | None = None,
        min_valid: float | None = None,
        max_valid: float | None = None,
        out: _Out,
    ) -> _Out: ...
    @overload
    def var(
        self,
        a: ArrayLike,
        axis: None = None,
        keepdims: Literal[False] = False,
        *,
        include: ArrayLike | None = None,
        min_valid: float | None = None,
        max_valid: float | None = None,
        out: None = None,
    ) -> float: ...
    @overload
    def var(
        self,
        a: Buffer,
        axis: _Axis,
        keepdims: bool = False,
        *,
        include: ArrayLike | None = None,
        min_valid: float | None = None,
        max_valid: float | None = None,
        out: None = None,
    ) -> Buffer: ...
    @overload
    def var(
        self,
        a: ArrayLike,
        axis: _Axis | None = None,
        keepdims: bool = False,
        *,
        include: ArrayLike | None = None,
        min_valid: float | None = None,
        max_valid: float | None = None,
        out: None = None,
    ) -> _Array: ...
    @overload
    def var(
        self,
        a: ArrayLike,
        axis: _Axis | None = None,
        keepdims: bool = False,
        *,
        include: ArrayLike | None = None,
        min_valid: float | None = None,
        max_valid: float | None = None,
        out: _Out,
    ) -> _Out: ...
    @overload
    def std(
        self,
        a: ArrayLike,
        axis: None = None,
        keepdims: Literal[False] = False,
        *,
        include: ArrayLike | None = None,
        min_valid: float | None = None,
        max_valid: float | None = None,
        out: None = None,
    ) -> float: ...
    @overload
    def std(
        self,
        a: Buffer,
        axis: _Axis,
        keepdims: bool = False,
        *,
        include: ArrayLike | None = None,
        min_valid: float | None = None,
        max_valid: float | None = None,
        out: None = None,
    ) -> Buffer: ...
    @overload
    def std(
        self,
        a: ArrayLike,
        axis: _Axis | None = None,
        keepdims: bool = False,
        *,
        include: ArrayLike | None = None,
        min_valid: float | None = None,
        max_valid: float | None = None,
        out: None = None,
    ) -> _Array: ...
    @overload
    def std(
        self,
        a: ArrayLike,
        axis: _Axis | None = None,
        keepdims: bool = False,
        *,
        include: ArrayLike | None = None,
        min_valid: float | None = None,
        max_valid: float | None = None,
        out: _Out,
    ) -> _Out: ...
    @overload
    def median(
        self,
        a: ArrayLike,
        axis: None = None,
        keepdims: Literal[False] = False,
        *,
        include: ArrayLike | None = None,
        min_valid: float | None = None,
        max_valid: float | None = None,
        out: None = None,
    ) -> float: ...
    @overload
    def median(
        self,
        a: Buffer,
        axis: _Axis,
        keepdims: bool = False,
        *,
        include: ArrayLike | None = None,
        min_valid: float | None = None,
        max_valid: float | None = None,
        out: None = None,
    ) -> Buffer: ...
    @overload
    def median(
        self,
        a: ArrayLike,
        axis: _Axis | None = None,
        keepdims: bool = False,
        *,
        include: ArrayLike | None = None,
        min_valid: float | None = None,
        max_valid: float | None = None,
        out: None = None,
    ) -> _Array: ...
    @overload
    def median(
        self,
        a: ArrayLike,
        axis: _Axis | None = None,
        keepdims: bool = False,
        *,
        include: ArrayLike | None = None,
        min_valid: float | None = None,
        max_valid: float | None = None,
        out: _Out,
    ) -> _Out: ...
    @overload
    def quantile(
        self,
        a: ArrayLike,
        q: float,
        axis: None = None,
        keepdims: Literal[False] = False,
        *,
        include: ArrayLike | None = None,
        min_valid: float | None = None,
        max_valid: float | None = None,
        out: None = None,
    ) -> float: ...
    @overload
    def quantile(
        self,
        a: Buffer,
        q: ArrayLike,
        axis: _Axis,
        keepdims: bool = False,
        *,
        include: ArrayLike | None = None,
        min_valid: float | None = None,
        max_valid: float | None = None,
        out: None = None,
    ) -> Buffer: ...
    @overload
    def quantile(
        self,
        a: ArrayLike,
        q: ArrayLike,
        axis: _Axis | None = None,
        keepdims: bool = False,
        *,
        include: ArrayLike | None = None,
        min_valid: float | None = None,
        max_valid: float | None = None,
        out: None = None,
    ) -> _Array: ...
    @overload
    def quantile(
        self,
        a: ArrayLike,
        q: ArrayLike,
        axis: _Axis | None = None,
        keepdims: bool = False,
        *,
        include: ArrayLike | None = None,
        min_valid: float | None = None,
        max_valid: float | None = None,
        out: _Out,
    ) -> _Out: ...
    def min_max(self, a: ArrayLike) -> Extrema | None: ...
    @overload
    def stats(
        self,
        a: ArrayLike,
        include: ArrayLike | None = None,
        min_valid: float | None = None,
        max_valid: float | None = None,
        *,
        axis: None = None,
        keepdims: Literal[False] = False,
        labels: None = None,
    ) -> Stats: ...
    @overload
    def stats(
        self,
        a: Buffer,
        include: ArrayLike | None = None,
        min_valid: float | None = None,
        max_valid: float | None = None,
        *,
        axis: _Axis | None = None,
        keepdims: bool = False,
        labels: ArrayLike | Labels | None = None,
    ) -> GroupStats[Buffer]: ...
    @overload
    def stats(
        self,
        a: ArrayLike,
        include: ArrayLike | None = None,
        min_valid: float | None = None,
        max_valid: float | None = None,
        *,
        axis: _Axis | None = None,
        keepdims: bool = False,
        labels: ArrayLike | Labels | None = None,
    ) -> GroupStats[_Array]: ...
    def find(self, a: ArrayLike, value: float) -> Position | None: ...
    @overload
    def histogram(
        self,
        a: ArrayLike,
        bins: None = None,
        range: None = None,
        *,
        include: ArrayLike | None = None,
        min_valid: float | None = None,
        max_valid: float | None = None,
        out: None = None,
    ) -> NDArray[np.uint64]: ...
    @overload
    def histogram(
        self,
        a: ArrayLike,
        bins: None = None,
        range: None = None,
        *,
        include: ArrayLike | None = None,
        min_valid: float | None = None,
        max_valid: float | None = None,
        out: _Out,
    ) -> _Out: ...
    @overload
    def histogram(
        self,
        a: ArrayLike,
        bins: int,
        range: tuple[float, float] | None = None,
        *,
        include: ArrayLike | None = None,
        min_valid: float | None = None,
        max_valid: float | None = None,
        out: _Array | Buffer | None = None,
    ) -> Histogram: ...
    def mode(self, a: ArrayLike) -> Mode | None: ...
    @overload
    def decode_byte_offset(
        self,
        data: Buffer,
        shape: _Shape,
        dtype: DTypeLike | None = None,
        *,
        dialect: _Dialect = "specification",
        out: None = None,
    ) -> Buffer: ...
    @overload
    def decode_byte_offset(
        self,
        data: ArrayLike,
        shape: _Shape,
        dtype: DTypeLike | None = None,
        *,
        dialect: _Dialect = "specification",
        out: None = None,
    ) -> _Array: ...
    @overload
    def decode_byte_offset(
        self,
        data: ArrayLike,
        shape: _Shape,
        dtype: DTypeLike | None = None,
        *,
        dialect: _Dialect = "specification",
        out: _Out,
    ) -> _Out: ...
    @overload
    def encode_byte_offset(self, a: Buffer, *, dialect: _Dialect = "specification") -> Buffer: ...
    @overload
    def encode_byte_offset(
        self, a: ArrayLike, *, dialect: _Dialect = "specification"
    ) -> NDArray[np.uint8]: ...
    @overload
    def read_cbf(
        self, path: _Path, *, array: int = 0, check_md5: bool = True, out: None = None
    ) -> Image[_Array]: ...
    @overload
    def read_cbf(
        self, path: _Path, *, array: int = 0, check_md5: bool = True, out: _Out
    ) -> Image[_Out]: ...
    def read_cbf_header(self, path: _Path) -> Header: ...
    def write_cbf(
        self,
        path: _Path,
        a: ArrayLike,
        header: Header | str | None = None,
        *,
        dialect: _Dialect | None = None,
    ) -> None: ...
    @overload
    def decode_bitshuffle(
        self, data: _Bytes | Sequence[_Bytes], shape: _Shape, dtype: DTypeLike, *, out: None = None
    ) -> _Array: ...
    @overload
    def decode_bitshuffle(
        self, data: Buffer | Sequence[Buffer], shape: _Shape, dtype: DTypeLike, *, out: None = None
    ) -> Buffer: ...
    @overload
    def decode_bitshuffle(
        self,
        data: _Bytes | Buffer | Sequence[_Bytes | Buffer],
        shape: _Shape,
        dtype: DTypeLike,
        *,
        out: _Out,
    ) -> _Out: ...
    def encode_bitshuffle(self, a: ArrayLike) -> bytes: ...
    def stack(
        self,
        source: _Frames,
        *,
        include: ArrayLike | None = None,
        moments: bool = False,
        on_frame: Callable[[int, Any], object] | None = None,
        min_valid: float | None = None,
        max_valid: float | None = None,
        start: int = 0,
        stop: int | None = None,
        check_md5: bool = True,
        skip_bad: bool = False,
        progress: Callable[[int, Any], object] | None = None,
    ) -> Stack: ...
    @overload
    def read_frames(
        self,
        source: _Frames,
        start: int = 0,
        stop: int | None = None,
        *,
        check_md5: bool = True,
        resident: Literal[False] = False,
        out: None = None,
    ) -> _Array: ...
    @overload
    def read_frames(
        self,
        source: _Frames,
        start: int = 0,
        stop: int | None = None,
        *,
        check_md5: bool = True,
        resident: Literal[True],
        out: None = None,
    ) -> Buffer: ...
    @overload
    def read_frames(
        self,
        source: _Frames,
        start: int = 0,
        stop: int | None = None,
        *,
        check_md5: bool = True,
        resident: bool = False,
        out: _Out,
    ) -> _Out: ...
    @overload
    def densify(
        self,
        csr: _Csr,
        *,
        fill: ArrayLike | None = None,
        rows: tuple[int, int] | range | slice | None = None,
        out: None = None,
    ) -> _Array: ...
    @overload
    def densify(
        self,
        csr: _Csr,
        *,
        fill: ArrayLike | None = None,
        rows: tuple[int, int] | range | slice | None = None,
        out: _Out,
    ) -> _Out: ...
    def sparsify(
        self,
        a: ArrayLike,
        *,
        above: ArrayLike | None = None,
        min_valid: float | None = None,
        max_valid: float | None = None,
    ) -> csr_array[Any]: ...
    def corners(
        self,
        image: ArrayLike,
        max_corners: int = 0,
        quality: float = 0.01,
        min_distance: float = 10.0,
        *,
        mask: ArrayLike | None = None,
        existing: ArrayLike | None = None,
        color: Literal["rgb", "bgr"] | None = None,
        cells: tuple[int, int] | None = None,
        per_cell: int | None = None,
        block: int = 3,
        gradient: _Gradient | None = None,
        harris: bool = False,
        k: float = 0.04,
    ) -> NDArray[np.float32] | Any: ...  # A list of such arrays for a batch.
    @overload
    def corner_response(
        self,
        image: Buffer,
        *,
        block: int = 3,
        gradient: _Gradient | None = None,
        harris: bool = False,
        k: float = 0.04,
        out: None = None,
    ) -> Buffer: ...
    @overload
    def corner_response(
        self,
        image: ArrayLike,
        *,
        block: int = 3,
        gradient: _Gradient | None = None,
        harris: bool = False,
        k: float = 0.04,
        out: None = None,
    ) -> _Array: ...
    @overload
    def corner_response(
        self,
        image: ArrayLike,
        *,
        block: int = 3,
        gradient: _Gradient | None = None,
        harris: bool = False,
        k: float = 0.04,
        out: _Out,
    ) -> _Out: ...
    def find_peaks(
        self,
        a: ArrayLike,
        threshold: ArrayLike,
        *,
        mask: ArrayLike | None = None,
        max_peaks: int = 0,
        min_valid: float | None = None,
        max_valid: float | None = None,
    ) -> NDArray[np.float64] | Any: ...  # Likewise.
    def refine_corners(
        self,
        image: ArrayLike,
        points: ArrayLike,
        *,
        half_window: int | None = None,
        max_iterations: int | None = None,
        epsilon: float | None = None,
        color: Literal["rgb", "bgr"] | None = None,
    ) -> NDArray[np.float32]: ...
    @overload
    def dwt(
        self,
        a: Buffer,
        wavelet: _Wavelet,
        levels: int = 1,
        origin: tuple[int, int] = (0, 0),
        *,
        axes: _Shape | None = None,
        dtype: DTypeLike | None = None,
        wrap: bool = False,
        out: None = None,
    ) -> Buffer: ...
    @overload
    def dwt(
        self,
        a: ArrayLike,
        wavelet: _Wavelet,
        levels: int = 1,
        origin: tuple[int, int] = (0, 0),
        *,
        axes: _Shape | None = None,
        dtype: DTypeLike | None = None,
        wrap: bool = False,
        out: None = None,
    ) -> _Array: ...
    @overload
    def dwt(
        self,
        a: ArrayLike,
        wavelet: _Wavelet,
        levels: int = 1,
        origin: tuple[int, int] = (0, 0),
        *,
        axes: _Shape | None = None,
        dtype: DTypeLike | None = None,
        wrap: bool = False,
        out: _Out,
    ) -> _Out: ...
    @overload
    def idwt(
        self,
        c: Buffer,
        wavelet: _Wavelet,
        levels: int = 1,
        origin: tuple[int, int] = (0, 0),
        *,
        axes: _Shape | None = None,
        reduce: int = 0,
        shrink: _Shrink | None = None,
        mode: Literal["soft", "hard"] = "soft",
        out: None = None,
    ) -> Buffer: ...
    @overload
    def idwt(
        self,
        c: ArrayLike,
        wavelet: _Wavelet,
        levels: int = 1,
        origin: tuple[int, int] = (0, 0),
        *,
        axes: _Shape | None = None,
        reduce: int = 0,
        shrink: _Shrink | None = None,
        mode: Literal["soft", "hard"] = "soft",
        out: None = None,
    ) -> _Array: ...
    @overload
    def idwt(
        self,
        c: ArrayLike,
        wavelet: _Wavelet,
        levels: int = 1,
        origin: tuple[int, int] = (0, 0),
        *,
        axes: _Shape | None = None,
        reduce: int = 0,
        shrink: _Shrink | None = None,
        mode: Literal["soft", "hard"] = "soft",
        out: _Out,
    ) -> _Out: ...
    @overload
    def denoise(
        self,
        a: Buffer,
        wavelet: _Wavelet | None = "sym4",
        levels: int | None = None,
        *,
        axes: _Shape | None = None,
        sigma: float | None = None,
        dtype: DTypeLike | None = None,
        out: None = None,
    ) -> Buffer: ...
    @overload
    def denoise(
        self,
        a: ArrayLike,
        wavelet: _Wavelet | None = "sym4",
        levels: int | None = None,
        *,
        axes: _Shape | None = None,
        sigma: float | None = None,
        dtype: DTypeLike | None = None,
        out: None = None,
    ) -> _Array: ...
    @overload
    def denoise(
        self,
        a: ArrayLike,
        wavelet: _Wavelet | None = "sym4",
        levels: int | None = None,
        *,
        axes: _Shape | None = None,
        sigma: float | None = None,
        dtype: DTypeLike | None = None,
        out: _Out,
    ) -> _Out: ...
