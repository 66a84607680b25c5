"""isokern through its program, if that is on the path: from files to files, start-up included."""

import json
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from cpu import scipy_matrix
from registry import Problem, Ready, peer

FOLDER = TemporaryDirectory()


def path(name: str) -> Path:
    return Path(FOLDER.name, name)


def saved(array: Any, name: str = "in.npy") -> Path:
    np.save(path(name), array)
    return path(name)


def command(*words: Any) -> Ready:
    line = ["isokern", *map(str, words), "--json"]
    return Ready(lambda: subprocess.run(line, check=True, stdout=subprocess.PIPE).stdout)


def printing(answer: Any, *words: Any) -> Ready:
    return Ready(command(*words).run, lambda text: answer(json.loads(text)))


def writing(*words: Any) -> Ready:
    """A command whose last word is the option that names its output."""
    return Ready(command(*words, path("out.npy")).run, lambda _: np.load(path("out.npy")))


@peer("CLI", "Stats", "ReadCbf", "Series", "Densify", "Sparsify", "Corners", "Dwt")
def program(problem: Problem) -> Ready | None:
    from scipy import sparse

    call, array = problem.call, problem.array
    match call["name"] if shutil.which("isokern") else None:
        case "Stats":
            keys = ("count", "sum", "mean", "std", "min", "max")
            words: list[Any] = ["stats", saved(array), "--min-valid", 0]
            return printing(lambda report: [report[key] for key in keys], *words)
        case "ReadCbf" if call["md5"]:
            return writing("decode", problem.files[0], "-o")
        case "Series":
            return writing("stack", *problem.files, "--min-valid", 0, "--sum")
        case "Densify" if not call["allocating"]:
            sparse.save_npz(path("in.npz"), scipy_matrix(problem), compressed=False)
            return writing("densify", path("in.npz"), "-o")
        case "Sparsify":
            run = command("sparsify", saved(array), "-o", path("out.npz")).run
            return Ready(run, lambda _: np.load(path("out.npz"))["data"])
        case "Corners" if array.ndim == 2 and not call["cells"]:
            words = ["corners", saved(array), "--max", call["limit"], "--block", call["block"]]
            words += ["--min-distance", call["distance"], *["--harris"] * call["harris"]]
            for mask in problem.inputs[1:]:
                words += ["--mask", saved(mask, "mask.npy")]
            return printing(lambda corners: [(at["x"], at["y"]) for at in corners], *words)
        case "Dwt" if array.ndim == 2:
            words = ["dwt", saved(array), "--levels", call["levels"], "--wavelet", call["wavelet"]]
            return writing(*words, *["--inverse"] * call["inverse"], "-o")
    return None
