"""Copies the tensors whose names start with a prefix to a smaller safetensors file: `cut_weights.py IN OUT PREFIX`."""

import json
import sys
from pathlib import Path

LENGTH_BYTES = 8


def cut(source: Path, target: Path, prefix: str) -> None:
    """Uses only the standard library, so that making a bundle installs nothing."""
    header, data = {}, b""
    with source.open("rb") as file:
        tensors = json.loads(file.read(int.from_bytes(file.read(LENGTH_BYTES), "little")))
        data_start = file.tell()
        for name, tensor in tensors.items():
            if name.startswith(prefix):
                start, end = tensor["data_offsets"]
                header[name] = {**tensor, "data_offsets": [len(data), len(data) + end - start]}
                file.seek(data_start + start)
                data += file.read(end - start)
    if not header:
        sys.exit(f"{source} has no tensor whose name starts with {prefix}")
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % LENGTH_BYTES)  # Keeps the data aligned.
    target.write_bytes(len(text).to_bytes(LENGTH_BYTES, "little") + text + data)


if __name__ == "__main__":
    cut(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
