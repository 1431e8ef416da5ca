"""Downloads one file from the Hugging Face hub: `download_model.py MODEL FILE FOLDER REVISION SHA256`."""

import hashlib
import sys
from pathlib import Path

from huggingface_hub import hf_hub_download

if __name__ == "__main__":
    model, file, folder, revision, expected = sys.argv[1:]
    try:
        path = hf_hub_download(model, file, revision=revision, local_dir=folder)
    except Exception as error:  # The client's errors share no base class, and a traceback helps no user.
        sys.exit(f"{type(error).__name__}: {error}")
    found = hashlib.sha256(Path(path).read_bytes()).hexdigest()
    if found != expected:
        sys.exit(f"{file} of {model} has the SHA-256 {found}, and should have {expected}")
