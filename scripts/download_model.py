"""Downloads one file of a model from the Hugging Face hub: `download_model.py MODEL FILE FOLDER`."""

import sys

from huggingface_hub import hf_hub_download

if __name__ == "__main__":
    model, file, folder = sys.argv[1:]
    try:
        hf_hub_download(model, file, local_dir=folder)
    except Exception as error:  # The client's errors share no base class, and a traceback helps no user.
        sys.exit(f"{type(error).__name__}: {error}")
