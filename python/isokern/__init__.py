"""Five array operations, with the same bits on the CPU and on OpenCL.

The functions here run on the CPU. `Device(name)` has the same ones as methods.
"""

from isokern._chunk import Chunk
from isokern._native import VERSION, Buffer, Device, Header, Labels, TruncatedError, devices
from isokern._results import Extrema, GroupStats, Histogram, Image, Info, Mode, Stats
from isokern._stack import Stack

__version__ = VERSION

_cpu = Device(None)

sum = _cpu.sum
min = _cpu.min
max = _cpu.max
mean = _cpu.mean
var = _cpu.var
std = _cpu.std
median = _cpu.median
quantile = _cpu.quantile
min_max = _cpu.min_max
stats = _cpu.stats
find = _cpu.find
histogram = _cpu.histogram
mode = _cpu.mode

decode_byte_offset = _cpu.decode_byte_offset
encode_byte_offset = _cpu.encode_byte_offset
decode_bitshuffle = _cpu.decode_bitshuffle
encode_bitshuffle = _cpu.encode_bitshuffle
read_cbf = _cpu.read_cbf
read_cbf_header = _cpu.read_cbf_header
write_cbf = _cpu.write_cbf
stack = _cpu.stack
read_frames = _cpu.read_frames

densify = _cpu.densify
sparsify = _cpu.sparsify

corners = _cpu.corners
corner_response = _cpu.corner_response
find_peaks = _cpu.find_peaks
refine_corners = _cpu.refine_corners

dwt = _cpu.dwt
idwt = _cpu.idwt

check = _cpu.check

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
    "check",
    "corner_response",
    "corners",
    "decode_bitshuffle",
    "decode_byte_offset",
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
