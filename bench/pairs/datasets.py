"""The corpus as the trainers read it, and as their twins do."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet
from numpy.typing import NDArray

from harness.audio import RATE_HZ
from harness.programs import auricle, run
from pairs import Setting


def dataset(setting: Setting) -> Path:
    if not setting.data:
        setting.data, text = setting.scratch / "data", setting.corpus / "text"
        flags = ["--speech", setting.corpus / "speech", "--noise", setting.corpus / "noise"]
        run(auricle("featurize", *flags, *(["--text", text] if text.exists() else []), "--out", setting.data))
    return setting.data


def levels(samples: NDArray[np.float32]) -> dict[str, Any]:
    """A row's power, and its stretches within 25 dB of its loud frames, joined across pauses under 0.2 s."""
    hop = RATE_HZ // 100
    powers = np.add.reduceat(samples**2, np.arange(0, len(samples), hop))
    loud = np.flatnonzero(powers >= np.quantile(powers, 0.9) / 10**2.5)
    stretches = np.split(loud, np.flatnonzero(np.diff(loud) > 20) + 1)
    speech = [[int(stretch[0]) * hop, int(stretch[-1]) * hop] for stretch in stretches]
    return {"power": float(powers.sum() / len(samples)), "speech": speech}


def decoded(setting: Setting) -> Path:
    """The dataset as `peers.corpus` reads it: a file of raw floats for each part and column, and a list of rows."""
    folder, data = setting.scratch / "decoded", dataset(setting)
    if folder.exists():
        return folder
    folder.mkdir()
    index = [json.loads(line) for line in (data / "index.jsonl").read_text().splitlines()[1:]]
    for part, columns in [("train", ["log_mel"]), ("noise", []), ("valid", ["log_mel", "noisy"])]:
        wanted, rows = {row["id"] for row in index if row["part"] == part}, []
        for shard in sorted({row["shard"] for row in index if row["part"] == part}):
            table = pyarrow.parquet.read_table(data / shard, columns=["id", "text", "samples", *columns])
            for at in (at for at, name in enumerate(table["id"].to_pylist()) if name in wanted):
                row = {"id": table["id"][at].as_py(), "text": table["text"][at].as_py()}
                for column in ("samples", *columns):
                    values = table[column][at].values
                    floats = (values.flatten() if column == "log_mel" else values).to_numpy()
                    with (folder / f"{part}.{column}").open("ab") as file:
                        row[column] = [file.tell() // 4, len(floats)]
                        floats.tofile(file)
                rows.append(row | levels(table["samples"][at].values.to_numpy()))
        (folder / f"{part}.json").write_text(json.dumps(sorted(rows, key=lambda row: row["id"])))
    return folder
