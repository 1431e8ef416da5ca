"""`fbank FOLDER OUT JOBS`: Lhotse, from FLAC files to stored 80-band log-mel features and their manifest."""

import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import torch
from lhotse import CutSet, Fbank, FbankConfig, NumpyFilesWriter, RecordingSet

from peers import timed


def main(folder: Path, out: Path, jobs: int) -> None:
    # Lhotse's own advice is a process for each core. Forked, they need not import torch again.
    torch.set_num_threads(1)
    # Auricle's features have neither of these, and are stored as uncompressed floats too.
    extractor = Fbank(FbankConfig(num_filters=80, remove_dc_offset=False, preemph_coeff=0.0))
    with timed(), ProcessPoolExecutor(jobs, get_context("fork")) as pool:
        cuts = CutSet.from_manifests(RecordingSet.from_dir(folder, "*.flac"))
        stored = cuts.compute_and_store_features(
            extractor,
            out / "features",
            num_jobs=jobs,
            storage_type=NumpyFilesWriter,
            executor=pool if jobs > 1 else None,
            progress_bar=False,
        )
        stored.to_file(out / "cuts.jsonl")
    assert len(stored) == len(cuts) and next(iter(stored)).load_features().shape[1] == 80


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
