"""Outside programs read a shard with nothing else at hand: pyarrow, h5py, and two TFRecord readers."""

import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import soundfile
from tensorboard.compat.tensorflow_stub.errors import OutOfRangeError
from tensorboard.compat.tensorflow_stub.pywrap_tensorflow import PyRecordReader_New
from tfrecord.example_pb2 import Example

EXTENSIONS = {"parquet": "parquet", "tfrecord": "tfrecords", "hdf5": "hdf5"}


@pytest.fixture(scope="module")
def shards(run, small_corpus: Path, tmp_path_factory: pytest.TempPathFactory) -> dict[str, Path]:
    """The one test shard of the same dataset in each container, copied away from everything else."""
    folder = tmp_path_factory.mktemp("shards")
    speech = small_corpus / "speech"
    ids = sorted(str(file.relative_to(speech).with_suffix("")) for file in speech.rglob("*.ogg"))
    (folder / "ctm").write_text("".join(f"{name} 1 0.05 0.1 wörd\n" for name in ids[::2]), encoding="utf-8")
    inputs = ["--speech", speech, "--noise", small_corpus / "noise", "--text", small_corpus / "text"]
    flags = ["--ctm", folder / "ctm", "--split", "test", "--set", "features=['log_mel','stft']"]
    alone = {}
    for name, extension in EXTENSIONS.items():
        run("featurize", *inputs, *flags, "--format", name, "--out", folder / name)
        alone[name] = Path(shutil.copy(folder / name / "test" / f"test-00000.{extension}", folder))
        shutil.rmtree(folder / name)
    return alone


@pytest.fixture(scope="module")
def rows(shards: dict[str, Path]) -> list[dict]:
    found = pq.read_table(shards["parquet"]).to_pylist()
    assert len(found) == 24
    return found


def test_pyarrow_reads_typed_columns_and_the_settings(shards: dict[str, Path]) -> None:
    schema = pq.read_table(shards["parquet"]).schema
    assert schema.field("samples").type.value_type == pa.float32()
    assert schema.field("log_mel").type.value_type.list_size == 80
    header = json.loads(schema.metadata[b"auricle"])
    assert header == json.loads(pq.read_metadata(shards["parquet"]).metadata[b"auricle"])
    assert (header["format_version"], header["sample_rate"]) == (1, 16_000)
    assert [column["column"] for column in header["features"]] == ["log_mel", "stft"]


def test_a_folder_of_shards_holds_the_samples_that_libsndfile_decodes(dataset: Path, small_corpus: Path) -> None:
    table = pq.read_table(dataset / "train", columns=["id", "speaker", "samples"])
    assert table.num_rows == json.loads((dataset / "manifest.json").read_text())["summary"]["parts"]["train"]["rows"]
    for row in table.to_pylist():
        expected, _ = soundfile.read(small_corpus / "speech" / f"{row['id']}.ogg", dtype="float32")
        np.testing.assert_allclose(row["samples"], expected, atol=1e-5)
        assert row["speaker"] == row["id"].split("/")[0]


def test_mixtures_labels_and_the_stft_are_what_the_shard_says(shards: dict[str, Path], rows: list[dict]) -> None:
    settings = json.loads(pq.read_schema(shards["parquet"]).metadata[b"auricle"])["features"][1]
    size, length, hop = (settings[key] for key in ("fft_samples", "window_samples", "hop_samples"))
    window = np.pad(np.hanning(length + 1)[:-1], (size - length) // 2)
    for row in rows:
        clean, noise = np.array(row["samples"]), np.subtract(row["noisy"], row["samples"])
        assert 10 * np.log10(np.sum(clean**2) / np.sum(noise**2)) == pytest.approx(row["snr_db"], abs=0.01)
        frames = np.lib.stride_tricks.sliding_window_view(np.pad(clean, size // 2), size)[::hop]
        np.testing.assert_allclose(np.array(row["stft"]).view(complex), np.fft.rfft(frames * window), atol=1e-3)
    word = [{"kind": "ctm", "start_s": 0.05, "end_s": 0.15, "label": "wörd"}]
    assert [row["spans"] for row in sorted(rows, key=lambda row: row["id"])] == [word, None] * 12


def test_h5py_reads_the_same_rows(shards: dict[str, Path], rows: list[dict]) -> None:
    with h5py.File(shards["hdf5"]) as file:
        assert json.loads(file.attrs["auricle"])["sample_rate"] == 16_000
        for name in ("id", "speaker", "noise", "text"):
            assert list(file[name].asstr()) == [row[name] or "" for row in rows]
        assert [json.loads(spans or "null") for spans in file["spans"].asstr()] == [row["spans"] for row in rows]
        assert list(file["snr_db"]) == [row["snr_db"] for row in rows]
        for name in ("samples", "noisy", "log_mel", "stft"):
            offsets = file[f"{name}_offsets"][:]
            for row, start, end in zip(rows, offsets[:-1], offsets[1:], strict=True):
                np.testing.assert_array_equal(file[name][start:end], row[name])


def test_tfrecord_readers_read_the_same_rows(shards: dict[str, Path], rows: list[dict]) -> None:
    # TensorBoard's reader verifies both checksums of each record.
    reader = PyRecordReader_New(str(shards["tfrecord"]))
    for row in rows:
        reader.GetNext()
        features = Example.FromString(reader.record()).features.feature
        assert json.loads(features["auricle"].bytes_list.value[0])["sample_rate"] == 16_000
        assert features["id"].bytes_list.value[0].decode() == row["id"]
        assert features["num_samples"].int64_list.value == [len(row["samples"])]
        assert features["snr_db"].float_list.value == [row["snr_db"]]
        for name in ("samples", "noisy", "log_mel", "stft"):
            values = np.frombuffer(features[name].bytes_list.value[0], "<f4")
            np.testing.assert_array_equal(values, np.ravel(row[name]))
    with pytest.raises(OutOfRangeError):
        reader.GetNext()


def test_the_summary_counts_unknown_words_and_what_they_cost(run, small_corpus, tmp_path):
    first, second, third = (f"allison/{file.stem}" for file in sorted((small_corpus / "speech/allison").iterdir())[:3])
    (tmp_path / "text").write_text(f"{first} yes no\n{second} yes blorp no\n{third} blorp zib\n")
    (tmp_path / "lexicon").write_text("yes Y EH S\nno N OW\n")
    labels = ["--text", tmp_path / "text", "--lexicon", tmp_path / "lexicon"]
    summary = run("featurize", "--speech", small_corpus / "speech", *labels, "--out", tmp_path / "data").stdout
    assert "3 of 7 words (2 different ones) are not in the lexicon" in summary
    assert "in 2 of 3 utterances, and cost 1 of them" in summary
