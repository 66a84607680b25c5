"""isokern through its own Python binding, timed like a peer."""

from typing import Any

import numpy as np
from cpu import scipy_matrix
from registry import Problem, Ready, peer

NAME = "Python"


@peer(NAME, "Sum", "SumAxis", "MinMax", "Find", "Stats", "Histogram")
def reduce(problem: Problem) -> Ready:
    import isokern

    array, last = problem.array, problem.array.flat[-1].item()
    return {
        "Sum": Ready(lambda: isokern.sum(array)),
        "SumAxis": Ready(lambda: isokern.sum(array, axis=problem.call["axis"])),
        "MinMax": Ready(lambda: isokern.min_max(array), lambda found: (found.min, found.max)),
        "Find": Ready(
            lambda: isokern.find(array, last), lambda at: np.ravel_multi_index(at, array.shape)
        ),
        "Stats": Ready(
            lambda: isokern.stats(array, min_valid=0),
            lambda s: (s.count, s.sum, s.mean, s.std, s.min, s.max),
        ),
        "Histogram": Ready(lambda: isokern.histogram(array)),
    }[problem.call["name"]]


@peer(NAME, "Decode", "Encode", "ReadCbf", "Series")
def byte_offset(problem: Problem) -> Ready:
    import isokern

    call, files = problem.call, problem.files
    return {
        "Decode": Ready(lambda: isokern.decode_byte_offset(problem.array, call["shape"])),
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
    return Ready(lambda: isokern.densify(matrix, out=out))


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
    }
    return Ready(lambda: isokern.corners(problem.array, **options), lambda rows: rows[:, :2])


@peer(NAME, "Dwt")
def dwt(problem: Problem) -> Ready:
    import isokern

    transform = isokern.idwt if problem.call["inverse"] else isokern.dwt
    array, levels, out = problem.array, problem.call["levels"], np.empty_like(problem.array)
    wavelet: Any = "cdf97" if array.dtype.kind == "f" else "cdf53"
    return Ready(lambda: transform(array, wavelet, levels=levels, out=out))
