"""Writes a table in each form with kaldiio, and in matrices.txt what kaldiio reads back from them.

Needs kaldiio and numpy. Run it from anywhere.
"""

import gzip
import os
from pathlib import Path

import kaldiio
import numpy as np


def main() -> None:
    os.chdir(Path(__file__).resolve().parent)
    rng = np.random.default_rng(0)
    matrices = {key: rng.normal(-4, 3, (rows, 3)).astype(np.float32) for key, rows in (("b-2", 12), ("a/é", 2))}
    kaldiio.save_ark("float.ark", matrices, scp="float.scp")
    kaldiio.save_ark("double.ark", {key: matrix.astype(np.float64) for key, matrix in matrices.items()})
    kaldiio.save_ark("text.ark", matrices, text=True)
    for name, method in (("cm", 2), ("cm2", 3), ("cm3", 5)):
        kaldiio.save_ark(f"{name}.ark", matrices, compression_method=method)
    place = Path("float.scp").read_text().split()[1]
    Path("ranges.scp").write_text(f"rows {place}[2:4]\nboth {place}[0:11,1:2]\n")

    alignments = {"b-2": np.array([0, 7, 7, 70000], np.int32), "a/é": np.array([3], np.int32)}
    kaldiio.save_ark("binary.ali", alignments)
    kaldiio.save_ark("text.ali", alignments, text=True)
    Path("binary.ali.gz").write_bytes(gzip.compress(Path("binary.ali").read_bytes(), mtime=0))

    lines = []
    for file in sorted([*Path().glob("*.ark"), *Path().glob("*.scp")]):
        table = kaldiio.load_scp(str(file)).items() if file.suffix == ".scp" else kaldiio.load_ark(str(file))
        for key, matrix in table:
            lines.append(f"{file} {key} {matrix.shape[1]} {' '.join(f'{value:.6f}' for value in matrix.flat)}\n")
    Path("matrices.txt").write_text("".join(lines))


if __name__ == "__main__":
    main()
