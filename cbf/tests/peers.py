"""Checks that fabio and CBFlib read each NAME.cbf in a folder as the pixels in NAME.raw."""

import sys
from pathlib import Path

import fabio
import pycbf


def with_fabio(path: Path) -> bytes:
    return bytes(fabio.open(path).data.tobytes())


def with_cbflib(path: Path) -> bytes:
    handle = pycbf.cbf_handle_struct()
    handle.read_widefile(bytes(path), pycbf.MSG_DIGESTNOW)
    handle.find_category(b"array_data")
    handle.find_column(b"data")
    return bytes(handle.get_integerarray_as_string())


def main() -> None:
    paths = sorted(Path(sys.argv[1]).glob("*.cbf"))
    misread = [
        f"{path.name} {read.__name__}"
        for path in paths
        for read in (with_fabio, with_cbflib)
        if read(path) != path.with_suffix(".raw").read_bytes()
    ]
    if misread or not paths:
        sys.exit(f"misread, of {len(paths)} files: {misread}")


if __name__ == "__main__":
    main()
