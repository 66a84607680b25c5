"""Factors PyWavelets' filters into lifting steps, and writes core/src/dwt/families.rs.

A pair of filters is a 2 x 2 matrix of Laurent polynomials, which takes a line's even and odd
samples to its two bands. Subtracting a multiple of one column from the other peels off one lifting
step, and Euclid's algorithm does so until only the two gains are left (Daubechies and Sweldens,
"Factoring wavelet transforms into lifting steps", 1998).

Each division may cancel terms from either end, so there are thousands of factorisations. They are
equal in exact arithmetic, but not in f32. All are tried, and of those that round nearly as little
as the best, the one that reaches least far is kept.
"""

import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pywt
from numpy.typing import NDArray

NAMES = [
    *(f"db{order}" for order in range(1, 9)),
    *(f"sym{order}" for order in range(4, 9)),
    *("coif1", "coif2", "bior2.2", "bior4.4"),
]
OUTPUT = Path(__file__).parent.parent / "core/src/dwt/families.rs"

# PyWavelets' symlets are only right to about twelve digits. Smaller terms are rounding errors.
NEGLIGIBLE = 1e-9
# The most that a tap of the steps' filters may differ from PyWavelets'.
TOLERANCE = 2e-11
# A factorisation may round this many times worse than the best, if it reaches less far.
SLACK = 1.5

# The weight of the sample so many places further along a band.
Polynomial = dict[int, float]
# Indexed by the band, and then by the parity of the samples.
Matrix = list[list[Polynomial]]
# The parity that a step updates, and what it adds from the other.
Step = tuple[int, Polynomial]


@dataclass
class Lifting:
    steps: list[Step]
    gains: list[float]


def polyphase(name: str) -> Matrix:
    """The filters, where `pywt.dwt` places them in periodization mode."""
    wavelet = pywt.Wavelet(name)
    matrix: Matrix = [[{}, {}], [{}, {}]]
    for row, taps in zip(matrix, [wavelet.dec_lo, wavelet.dec_hi], strict=True):
        for index, weight in enumerate(taps):
            place, parity = divmod(len(taps) // 2 - index, 2)
            if weight:
                row[parity][place] = weight
    return matrix


def subtract(a: Polynomial, quotient: Polynomial, b: Polynomial) -> Polynomial:
    """a - quotient * b"""
    result = dict(a)
    for i, p in quotient.items():
        for j, q in b.items():
            result[i + j] = result.get(i + j, 0.0) - p * q
    return {place: weight for place, weight in result.items() if abs(weight) > NEGLIGIBLE}


def quotients(a: Polynomial, b: Polynomial) -> Iterator[Polynomial]:
    """Each quotient of one or two terms that leaves a remainder shorter than b."""
    terms = (max(a) - min(a)) - (max(b) - min(b)) + 1
    if terms not in (1, 2):
        return
    for from_front in range(terms + 1):
        quotient: Polynomial = {}
        for end in [min] * from_front + [max] * (terms - from_front):
            if rest := subtract(a, quotient, b):
                quotient[end(rest) - end(b)] = rest[end(rest)] / b[end(b)]
        yield quotient


def factorisations(matrix: Matrix, band: int, steps: list[Step]) -> Iterator[Lifting]:
    """Runs Euclid's algorithm on one band's filter, and then clears what is left of the other's."""
    if not matrix[0][1] and not matrix[1][0]:
        if list(matrix[0][0]) == list(matrix[1][1]) == [0]:
            yield Lifting(steps, [matrix[0][0][0], matrix[1][1][0]])
        return
    row = matrix[band] if all(matrix[band]) else matrix[1 - band]
    for target in (0, 1):
        if not all(row) or (steps and steps[-1][0] == target):
            continue
        for quotient in quotients(row[1 - target], row[target]):
            peeled = [list(pair) for pair in matrix]
            for pair in peeled:
                pair[1 - target] = subtract(pair[1 - target], quotient, pair[target])
            if len(steps) < 16:
                yield from factorisations(peeled, band, [*steps, (target, quotient)])


def transform(lifting: Lifting, line: NDArray[np.floating]) -> NDArray[np.floating]:
    """One level, in the line's own type."""
    bands, number = [line[0::2], line[1::2]], line.dtype.type
    for target, taps in lifting.steps:
        terms = (number(weight) * np.roll(bands[1 - target], -at) for at, weight in taps.items())
        bands[target] = bands[target] + sum(terms)
    return np.array([band * number(gain) for band, gain in zip(bands, lifting.gains, strict=True)])


def error(lifting: Lifting, name: str, line: NDArray[np.floating]) -> NDArray[np.float64]:
    expected = np.array(pywt.dwt(line.astype(np.float64), name, "periodization"))
    return np.abs(transform(lifting, line) - expected)


def reach(lifting: Lifting) -> int:
    """How many places before and after itself a pair of coefficients depends on, in all."""
    needed = [{0}, {0}]
    for target, taps in reversed(lifting.steps):
        needed[1 - target] |= {place + at for place in needed[target] for at in taps}
    return max(needed[0] | needed[1]) - min(needed[0] | needed[1])


def best(name: str) -> Lifting:
    impulses = np.zeros(128)
    impulses[[0, 65]] = 1
    noise = np.random.default_rng(0).uniform(-1, 1, 2048)
    # Pictures are mostly smooth, and their errors add up over the levels.
    line = np.r_[noise, 1 + noise / 100].astype(np.float32)
    rated = [
        (float(np.sqrt(np.mean(error(lifting, name, line) ** 2))), lifting)
        for band in (0, 1)
        for lifting in factorisations(polyphase(name), band, [])
        if error(lifting, name, impulses).max() < TOLERANCE
    ]
    least = min(rounding for rounding, _ in rated)
    good = [pair for pair in rated if pair[0] <= SLACK * least]
    rounding, lifting = min(good, key=lambda pair: (len(pair[1].steps), reach(pair[1]), pair[0]))
    print(f"{name}: {len(lifting.steps)} steps, reach {reach(lifting)}, f32 error {rounding:.1e}")
    return lifting


def rust(name: str, lifting: Lifting) -> str:
    steps = []
    for target, taps in lifting.steps:
        weights = [taps.get(place, 0.0) for place in range(min(taps), max(taps) + 1)]
        distance = 2 * min(taps) + 1 - 2 * target
        steps.append(f"({['Even', 'Odd'][target]}, {distance}, &{weights}),")
    return f'Family {{ name: "{name}", steps: &[{"".join(steps)}], gains: {lifting.gains} }},'


HEADER = """\
//! The wavelets of PyWavelets as lifting steps, written by `scripts/wavelet_steps.py`.
#![allow(clippy::approx_constant, reason = "the numbers are computed")]

use super::Parity::{self, Even, Odd};

pub(super) struct Family {
    pub(super) name: &'static str,
    /// Each step's target, the distance to its first tap, and its weights.
    pub(super) steps: &'static [(Parity, i32, &'static [f64])],
    /// The forward gains of the low and the high band.
    pub(super) gains: [f64; 2],
}

pub(super) const FAMILIES: &[Family] = &[
"""


def main() -> None:
    OUTPUT.write_text(HEADER + "\n".join(rust(name, best(name)) for name in NAMES) + "\n];\n")
    subprocess.run(["rustfmt", "--edition", "2024", OUTPUT], check=True)


if __name__ == "__main__":
    main()
