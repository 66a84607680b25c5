"""isokern through its own Python binding, timed like a peer."""

from typing import Any

import numpy as np
from cpu import scipy_matrix
from registry import Problem, Ready, peer

NAME = "Python"


REDUCTIONS = ("Sum", "MinMax", "Find", "Stats", "Histogram", "Quantiles", "Bins", "Mode")


@peer(NAME, *REDUCTIONS)
def reduce(problem: Problem) -> Ready:
    import isokern

    call, array, last = problem.call, problem.array, problem.array.flat[-1].item()
    return {
        "Sum": Ready(lambda: isokern.sum(array)),
        "MinMax": Ready(lambda: isokern.min_max(array), lambda found: (found.min, found.max)),
        "Find": Ready(
            lambda: isokern.find(array, last), lambda at: np.ravel_multi_index(at, array.shape)
        ),
        "Stats": Ready(
            lambda: isokern.stats(array, min_valid=0),
            lambda s: (s.count, s.sum, s.mean, s.std, s.min, s.max),
        ),
        "Histogram": Ready(lambda: isokern.histogram(array)),
        "Quantiles": Ready(lambda: isokern.quantile(array, call["q"], min_valid=call["min_valid"])),
        "Bins": Ready(
            lambda: isokern.histogram(array, bins=call["bins"], range=call["range"]),
            lambda found: found[0],
        ),
        "Mode": Ready(lambda: isokern.mode(array), lambda mode: mode.value),
    }[call["name"]]


@peer(NAME, "SumAxis", "MaxAxis", "StdAxis", "MedianAxis")
def along(problem: Problem) -> Ready:
    import isokern

    reduction = getattr(isokern, problem.call["name"].removesuffix("Axis").lower())
    return Ready(lambda: reduction(problem.array, axis=problem.call["axis"]))


@peer(NAME, "Labels")
def by_label(problem: Problem) -> Ready:
    import isokern

    labels = isokern.Labels(problem.inputs[1])
    return Ready(lambda: isokern.stats(problem.array, labels=labels), lambda stats: stats.sum)


@peer(NAME, "Bitshuffle", "Decode", "Encode", "ReadCbf", "Series")
def byte_offset(problem: Problem) -> Ready:
    import isokern

    call, files = problem.call, problem.files
    return {
        "Decode": Ready(lambda: isokern.decode_byte_offset(problem.array, call["shape"])),
        "Bitshuffle": Ready(
            lambda: isokern.decode_bitshuffle(problem.array, call["shape"], call["dtype"])
        ),
        "Encode": Ready(lambda: isokern.encode_byte_offset(problem.array)),
        "ReadCbf": Ready(lambda: isokern.read_cbf(files[0], check_md5=call["md5"]).data),
        "Series": Ready(lambda: isokern.stack(files, min_valid=0).sum),
    }[call["name"]]


@peer(NAME, "Densify", "Sparsify")
def csr(problem: Problem) -> Ready:
    import isokern

    if problem.call["name"] == "Sparsify":
        return Ready(lambda: isokern.sparsify(problem.array), lambda matrix: matrix.data)
    matrix = scipy_matrix(problem)
    out = None if problem.call["allocating"] else matrix.toarray()
    rows = problem.call["rows"] and tuple(problem.call["rows"])
    return Ready(lambda: isokern.densify(matrix, rows=rows, out=out))


@peer(NAME, "Corners")
def corners(problem: Problem) -> Ready:
    import isokern

    call = problem.call
    _, mask, *_ = *problem.inputs, None
    options: dict[str, Any] = {
        "max_corners": call["limit"],
        "min_distance": call["distance"],
        "block": call["block"],
        "harris": call["harris"],
        "mask": mask,
        "color": "rgb" if call["color"] else None,
    }
    if cells := call["cells"]:
        options |= {"cells": (cells, cells), "per_cell": call["limit"] // cells**2}
    return Ready(
        lambda: isokern.corners(problem.array, **options), lambda rows: np.vstack(rows)[:, :2]
    )


@peer(NAME, "CornerResponse", "Denoise")
def image_to_image(problem: Problem) -> Ready:
    import isokern

    call, array, out = problem.call, problem.array, np.empty(problem.array.shape, np.float32)
    if call["name"] == "Denoise":
        return Ready(lambda: isokern.denoise(array, call["wavelet"], call["levels"]))
    return Ready(lambda: isokern.corner_response(array, block=call["block"], out=out))


@peer(NAME, "Dwt")
def dwt(problem: Problem) -> Ready:
    import isokern

    transform = isokern.idwt if problem.call["inverse"] else isokern.dwt
    array, levels, out = problem.array, problem.call["levels"], np.empty_like(problem.array)
    wavelet, axes = problem.call["wavelet"], tuple(range(-problem.call["axes"], 0))
    return Ready(lambda: transform(array, wavelet, levels=levels, axes=axes, out=out))
