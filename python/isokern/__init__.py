"""Five array operations, with the same bits on the CPU and on GPUs.

The functions here run where their arguments lie, which for host arrays is the CPU. `Device(name)`
has the same ones as methods.
"""

from isokern._chunk import Chunk
from isokern._native import (
    VERSION,
    Buffer,
    Device,
    Header,
    Labels,
    TruncatedError,
    Wavelet,
    bands,
    devices,
)
from isokern._results import Extrema, GroupStats, Histogram, Image, Info, Mode, Stats
from isokern._stack import Stack

__version__ = VERSION

_device = Device(None)

sum = _device.sum
min = _device.min
max = _device.max
mean = _device.mean
var = _device.var
std = _device.std
median = _device.median
quantile = _device.quantile
min_max = _device.min_max
stats = _device.stats
find = _device.find
histogram = _device.histogram
mode = _device.mode

decode_byte_offset = _device.decode_byte_offset
encode_byte_offset = _device.encode_byte_offset
decode_bitshuffle = _device.decode_bitshuffle
encode_bitshuffle = _device.encode_bitshuffle
read_cbf = _device.read_cbf
read_cbf_header = _device.read_cbf_header
write_cbf = _device.write_cbf
stack = _device.stack
read_frames = _device.read_frames

densify = _device.densify
sparsify = _device.sparsify

corners = _device.corners
corner_response = _device.corner_response
find_peaks = _device.find_peaks
refine_corners = _device.refine_corners

dwt = _device.dwt
idwt = _device.idwt
denoise = _device.denoise

check = _device.check

# `sum`, `min` and `max` are left out, so that `import *` hides no built-in.
__all__ = [
    "Buffer",
    "Chunk",
    "Device",
    "Extrema",
    "GroupStats",
    "Header",
    "Histogram",
    "Image",
    "Info",
    "Labels",
    "Mode",
    "Stack",
    "Stats",
    "TruncatedError",
    "Wavelet",
    "bands",
    "check",
    "corner_response",
    "corners",
    "decode_bitshuffle",
    "decode_byte_offset",
    "denoise",
    "densify",
    "devices",
    "dwt",
    "encode_bitshuffle",
    "encode_byte_offset",
    "find",
    "find_peaks",
    "histogram",
    "idwt",
    "mean",
    "median",
    "min_max",
    "mode",
    "quantile",
    "read_cbf",
    "read_cbf_header",
    "read_frames",
    "refine_corners",
    "sparsify",
    "stack",
    "stats",
    "std",
    "var",
    "write_cbf",
]
