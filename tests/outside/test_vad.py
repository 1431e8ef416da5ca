"""train-vad from outside: other programs read its patch files, it trains on theirs, and NumPy repeats its networks."""

import json
import shutil
import struct
from pathlib import Path

import h5py
import numpy as np
import pyarrow.parquet as pq
import pytest
import soundfile
from numpy.lib.stride_tricks import sliding_window_view
from safetensors.numpy import load_file
from sklearn.metrics import f1_score, log_loss, roc_auc_score
from tfrecord.reader import tfrecord_loader
from tfrecord.writer import TFRecordWriter

SHAPE = (21, 256, 2)
Patches = tuple[np.ndarray, np.ndarray]


def patches(count: int, seed: int) -> Patches:
    """Noise, with a bright band where the label is 1. They are sorted by label, as such files often are."""
    labels = (np.arange(count) >= count // 2).astype(np.int64)
    data = np.random.default_rng(seed).random((count, *SHAPE), dtype=np.float32)
    data[labels == 1, :, 20:90, 0] += 3
    return data, labels


def write_tfrecord(path: Path, data: np.ndarray, labels: np.ndarray) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    writer = TFRecordWriter(str(path))
    for patch, label in zip(data, labels, strict=True):
        writer.write({"spectrogram": (patch.astype("<f4").tobytes(), "byte"), "label": (int(label), "int")})
    writer.close()


def write_hdf5(path: Path, data: np.ndarray, labels: np.ndarray, **options: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        file.create_dataset("data", data=data, **options)
        file.create_dataset("data_labels", data=labels, **options)


def validations(model: Path) -> list[dict]:
    lines = map(json.loads, (model / "metrics.jsonl").read_text().splitlines())
    return [line for line in lines if line["split"] == "valid"]


def cnn_probability(weights: dict[str, np.ndarray], patch: np.ndarray) -> float:
    maps = patch.transpose(2, 0, 1)
    for name in ("conv1", "conv2"):
        windows = sliding_window_view(maps, (5, 5), axis=(1, 2))
        maps = np.tensordot(weights[f"detector.{name}.weight"], windows, ((1, 2, 3), (0, 3, 4)))
        maps = np.maximum(maps + weights[f"detector.{name}.bias"][:, None, None], 0)
        maps = sliding_window_view(maps, (2, 2), axis=(1, 2))[:, ::2, ::2].max(axis=(3, 4))
    hidden = np.maximum(weights["detector.hidden.weight"] @ maps.ravel() + weights["detector.hidden.bias"], 0)
    logits = (weights["detector.output.weight"] @ hidden + weights["detector.output.bias"]).astype(np.float64)
    return float(np.exp(logits[1]) / np.exp(logits).sum())


@pytest.fixture(scope="module")
def foreign(run, tmp_path_factory: pytest.TempPathFactory) -> Path:
    """`tf/` with other programs' TFRecord files, and `model/`: two epochs on them, with no recipe."""
    folder = tmp_path_factory.mktemp("foreign")
    write_tfrecord(folder / "tf" / "train" / "a.tfrecords", *patches(18, 1))
    write_tfrecord(folder / "tf" / "train" / "b.tfrecords", *patches(12, 2))
    write_tfrecord(folder / "tf" / "valid" / "a.tfrecords", *patches(7, 3))
    settings = ["--set", "epochs=2", "--set", "valid_batch_size=4"]
    run("train-vad", "--data", folder / "tf", "--out", folder / "model", "--threads", 1, *settings)
    return folder


@pytest.fixture(scope="module")
def ours(run, small_corpus: Path, tiny_recipe: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The same patches from featurize, in a folder for each container."""
    folder = tmp_path_factory.mktemp("patches")
    inputs = ["--speech", small_corpus / "speech", "--noise", small_corpus / "noise", "--recipe", tiny_recipe]
    for name in ("tfrecord", "hdf5", "parquet"):
        run("featurize", *inputs, "--layout", "vad-patches", "--format", name, "--out", folder / name)
    return folder


def test_outside_readers_find_the_same_reference_rows_in_every_container(ours: Path) -> None:
    for split in ("train", "valid", "test"):
        stem, features = f"{split}/{split}-00000", {"label": "int", "spectrogram": "byte"}
        records = list(tfrecord_loader(str(ours / "tfrecord" / f"{stem}.tfrecords"), None, features))
        rows = [{"label": int(row["label"][0]), "spectrogram": bytes(row["spectrogram"])} for row in records]
        assert {len(row["spectrogram"]) for row in rows} == {43_008}
        assert {row["label"] for row in rows} == {0, 1}
        assert pq.read_table(ours / "parquet" / f"{stem}.parquet", columns=list(features)).to_pylist() == rows
        with h5py.File(ours / "hdf5" / f"{stem}.hdf5") as file:
            data, labels = file["data"][:], file["data_labels"][:]
            assert json.loads(file.attrs["auricle_patches"])["model_labelled"]
        assert (data.shape, labels.shape) == ((len(rows), *SHAPE), (len(rows), 1))
        assert data.tobytes() == b"".join(row["spectrogram"] for row in rows)
        assert labels[:, 0].tolist() == [row["label"] for row in rows]
        assert data[..., 0].min() >= 0
        assert np.abs(data[..., 1]).max() <= np.float32(np.pi)


def test_a_cnn_from_our_patches_scores_audio_as_numpy_does(run, root: Path, ours: Path, tmp_path: Path) -> None:
    recipe, model = root / "recipes" / "reference" / "vad.toml", tmp_path / "model"
    run("train-vad", "--data", ours / "hdf5", "--recipe", recipe, "--out", model, "--steps", 2, "--threads", 1)
    assert not json.loads((model / "model.json").read_text())["network"]["foreign_features"]
    audio = np.random.default_rng(0).normal(0, 0.05, 12_000).astype(np.float32)
    soundfile.write(tmp_path / "a.b.wav", audio, 16_000, subtype="FLOAT")
    run("train-vad", "detect", tmp_path / "a.b.wav", tmp_path / "scores", "--model", model, "--threads", 1)
    times, found = np.loadtxt(tmp_path / "scores" / "a.b.csv", delimiter=",", skiprows=1).T
    np.testing.assert_allclose(times, np.arange(32) * 0.024)
    frames = sliding_window_view(audio[15 * 384 - 4096 :][:8192], 512)[::384]
    bins = np.fft.rfft(frames * np.hanning(512))[:, :256]
    patch = np.stack([np.abs(bins) ** 2, np.angle(bins)], axis=-1)
    assert found[15] == pytest.approx(cnn_probability(load_file(model / "model.safetensors"), patch), abs=1e-4)


def test_foreign_patches_train_the_reference_cnn_on_every_file(foreign: Path) -> None:
    summary = json.loads((foreign / "model" / "manifest.json").read_text())["summary"]
    assert (summary["parameters"], summary["steps"]) == (3_093_184, 6)
    scores = validations(foreign / "model")
    assert [line["step"] for line in scores] == [0, 3, 6]
    assert scores[-1]["loss"] < 0.7 * scores[0]["loss"]
    # Batches of four leave a partial one, and dropout and L2 have no place in a validation.
    weights, (data, labels) = load_file(foreign / "model" / "model.safetensors"), patches(7, 3)
    expected = np.array([cnn_probability(weights, patch) for patch in data])
    assert summary["best"]["loss"] == pytest.approx(log_loss(labels, expected), abs=1e-4)
    assert summary["best"]["roc_auc"] == pytest.approx(roc_auc_score(labels, expected), abs=1e-6)
    assert summary["best"]["f1"] == pytest.approx(f1_score(labels, expected >= 0.5), abs=1e-6)


def test_l2_counts_once(foreign: Path) -> None:
    first = next(
        line for line in map(json.loads, (foreign / "model" / "metrics.jsonl").open()) if "loss_with_l2" in line
    )
    # Xavier's weights have variance 2 / (fan-in + fan-out).
    layers = [(2, 32), (32, 50), (6100, 500), (500, 2)]
    squares = sum(2 * inputs * outputs / (inputs + outputs) for inputs, outputs in layers)
    assert first["loss_with_l2"] - first["loss"] == pytest.approx(0.01 * squares / 2, rel=0.01)


def test_h5pys_files_give_the_same_weights_and_only_a_stated_front_end_takes_audio(
    run, foreign: Path, small_corpus: Path, tmp_path: Path
) -> None:
    (first, first_labels), (second, second_labels), (valid, valid_labels) = (
        patches(18, 1),
        patches(12, 2),
        patches(7, 3),
    )
    write_hdf5(tmp_path / "t" / "a.hdf5", first, first_labels[:, None].astype(np.float32), compression="gzip")
    write_hdf5(tmp_path / "t" / "b.h5", second.astype(np.float64), second_labels.astype(bool))
    write_hdf5(
        tmp_path / "v" / "a.hdf5", valid, valid_labels[:, None].astype(np.uint8), compression="gzip", shuffle=True
    )
    flags = ["--set", "epochs=2", "--set", "front_end.sample_rate=16000", "--threads", 1]
    run("train-vad", "--data", tmp_path / "t", "--valid", tmp_path / "v", "--out", tmp_path / "model", *flags)
    models = [foreign / "model", tmp_path / "model"]
    assert len({(model / "model.safetensors").read_bytes() for model in models}) == 1
    assert all(json.loads((model / "model.json").read_text())["network"]["foreign_features"] for model in models)
    audio = min((small_corpus / "speech").rglob("*.ogg"), key=lambda file: file.stat().st_size)
    refusal = run("train-vad", "detect", audio, tmp_path / "scores", "--model", models[0], expect=1)
    assert "vad.front_end" in refusal.stderr
    run("train-vad", "detect", audio, tmp_path / "scores", "--model", models[1], "--threads", 1)
    assert (tmp_path / "scores" / f"{audio.stem}.csv").exists()


def test_a_bad_file_is_named_with_its_offset_before_any_training(run, foreign: Path, tmp_path: Path) -> None:
    whole, (data, labels) = (foreign / "tf" / "valid" / "a.tfrecords").read_bytes(), patches(7, 3)
    record_bytes = 16 + struct.unpack("<Q", whole[:8])[0]
    inside = 2 * record_bytes + 1000
    (tmp_path / "cut.tfrecords").write_bytes(whole[:inside])
    (tmp_path / "flip.tfrecords").write_bytes(whole[:inside] + bytes([whole[inside] ^ 1]) + whole[inside + 1 :])
    write_tfrecord(tmp_path / "shape.tfrecords", [data[0], data[1, :20]], labels[:2])
    write_tfrecord(tmp_path / "label.tfrecords", data[:2], np.array([0, 2]))
    write_hdf5(tmp_path / "shape.hdf5", data[:, :, :128], labels)
    data[5, 0, 0, 0] = np.nan
    write_hdf5(tmp_path / "nan.hdf5", data, labels)
    with h5py.File(tmp_path / "nan.hdf5") as file:
        start = file["data"].id.get_offset()
    for name, offset, cause in [
        ("cut.tfrecords", 2 * record_bytes, "cut off"),
        ("flip.tfrecords", 2 * record_bytes, "bad checksum"),
        ("shape.tfrecords", record_bytes, "wrong shape"),
        ("label.tfrecords", record_bytes, "must be 0 or 1"),
        ("shape.hdf5", start, "wrong shape"),
        ("nan.hdf5", start + 5 * 43_008, "not finite"),
    ]:
        sources = ["--data", tmp_path / name, "--valid", foreign / "tf" / "valid"]
        error = run("train-vad", *sources, "--out", tmp_path / "model", expect=1).stderr
        assert all(part in error for part in (name, f"offset {offset}", cause)), error
    assert not (tmp_path / "model").exists()


def test_the_default_network_learns_from_unlabelled_speech(
    run, dataset: Path, tiny_recipe: Path, tmp_path: Path
) -> None:
    flags = ["--steps", 120, "--set", "valid_utterances=4", "--set", "optimizer.learning_rate=0.01", "--threads", 1]
    run("train-vad", "--data", dataset, "--recipe", tiny_recipe, "--out", tmp_path / "model", *flags)
    assert validations(tmp_path / "model")[-1]["roc_auc"] > 0.85

    (tmp_path / "audio").mkdir()
    speech, rate = soundfile.read(min((Path(__file__).parents[2] / "demo" / "speech").rglob("*.ogg")))
    soundfile.write(tmp_path / "audio" / "good.flac", np.pad(speech, 2 * rate), rate)
    shutil.copy(tiny_recipe, tmp_path / "audio" / "bad.wav")
    result = run(
        "train-vad", "detect", tmp_path / "audio", tmp_path / "scores", "--model", tmp_path / "model", expect=1
    )
    assert "bad.wav" in result.stderr
    times, found = np.loadtxt(tmp_path / "scores" / "good.csv", delimiter=",", skiprows=1).T
    np.testing.assert_allclose(np.diff(times), 0.032)
    assert found[times < 1.9].mean() < 0.5 < found[(times > 2) & (times < times[-1] - 2)].mean()
