"""Denoises a colour photograph and a volume, and says how much better each became.

    python denoise.py [photo.png] [--side 192] [--device cpu]

Noise is added here, so that the result can be compared with the truth. Without a file, the
photograph is synthetic.
"""

import argparse
import time
from typing import Any

import isokern
import numpy as np
from numpy.typing import NDArray


def denoise_photograph(device: isokern.Device, rgb: NDArray[np.uint8]) -> NDArray[Any]:
    """Each channel by itself, and then rounded and clipped to 8 bits again."""
    return device.denoise(rgb, "sym4", axes=(0, 1), dtype=np.uint8)


def denoise_volume(device: isokern.Device, volume: NDArray[np.float32]) -> NDArray[Any]:
    """Along all three axes, so that neighbouring slices help each other."""
    return device.denoise(volume, "sym4", levels=3, axes=(0, 1, 2))


def rings(shape: tuple[int, ...]) -> NDArray[np.float32]:
    """Soft rings around the centre, from 30 to 220."""
    axes = np.meshgrid(
        *(np.linspace(-1, 1, n, dtype=np.float32) for n in shape), indexing="ij", sparse=True
    )
    radius = np.sqrt(sum(axis**2 for axis in axes))
    return np.asarray(125 + 95 * np.tanh(3 * np.sin(9 * radius)), dtype=np.float32)


def read_photograph(path: str | None, side: int) -> NDArray[np.uint8]:
    if path is None:
        grey = rings((3 * side, 4 * side))
        return np.stack([grey, 250 - grey, grey / 2 + 60], axis=-1).astype(np.uint8)
    from PIL import Image

    return np.asarray(Image.open(path).convert("RGB"))


def psnr(truth: NDArray[Any], image: NDArray[Any]) -> float:
    return float(10 * np.log10(255**2 / np.mean((image.astype(np.float32) - truth) ** 2)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photo", nargs="?")
    parser.add_argument("--side", type=int, default=192, help="of the volume")
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()
    device, rng = isokern.Device(args.device), np.random.default_rng(0)

    jobs: list[tuple[str, NDArray[Any], Any]] = [
        ("photograph", read_photograph(args.photo, args.side), denoise_photograph),
        ("volume", rings((args.side,) * 3), denoise_volume),
    ]
    for name, truth, denoise in jobs:
        noise = 20 * rng.standard_normal(truth.shape, dtype=np.float32)
        noisy: NDArray[Any] = np.clip(truth + noise, 0, 255).astype(truth.dtype)
        start = time.perf_counter()
        clean = denoise(device, noisy)
        milliseconds = 1000 * (time.perf_counter() - start)
        before, after = psnr(truth, noisy), psnr(truth, clean)
        print(f"{name} {truth.shape}: {before:.1f} dB to {after:.1f} dB in {milliseconds:.1f} ms")


if __name__ == "__main__":
    main()
