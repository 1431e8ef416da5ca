"""train-mimic from outside: kaldiio on both ends, labels of every kind, and the report's figures."""

import csv
import json
import shutil

import kaldiio
import numpy as np
import pytest
import soundfile

WIDTH, CLASSES = 6, 4


@pytest.fixture(scope="module")
def train(run, tiny_recipe):
    def train_mode(mode, data, out, *flags, expect=0):
        fixed = ["--data", data, "--out", out, "--recipe", tiny_recipe, "--threads", 1, "--device", "cpu"]
        return run("train-mimic", mode, *fixed, *flags, expect=expect)

    return train_mode


@pytest.fixture(scope="module")
def use(run):
    def use_model(source, out, model, *flags, expect=0):
        fixed = ["--model", model, "--threads", 1, "--device", "cpu"]
        return run("train-mimic", "map", source, out, *fixed, *flags, expect=expect)

    return use_model


@pytest.fixture(scope="module")
def tables():
    """Labels, clean features that show them, and noisy ones, for utterances of which some are very short."""
    rng = np.random.default_rng(0)
    centres = rng.normal(0, 2, (CLASSES, WIDTH))
    labels = {f"u{n:02}": rng.integers(CLASSES, size=1 + n).repeat(4).astype(np.int32) for n in range(30)}
    clean = {key: np.float32(centres[ids] + rng.normal(0, 0.3, (len(ids), WIDTH))) for key, ids in labels.items()}
    noisy = {key: np.float32(matrix + rng.normal(2, 1.5, matrix.shape)) for key, matrix in clean.items()}
    return labels, clean, noisy


@pytest.fixture(scope="module")
def kaldi(train, tables, tmp_path_factory):
    """A data directory, noisy features and alignments, each a frame or two off, with a model of each mode."""
    (labels, clean, noisy), folder = tables, tmp_path_factory.mktemp("kaldi")
    (folder / "data").mkdir()
    kaldiio.save_ark(str(folder / "clean.ark"), clean, scp=str(folder / "data" / "feats.scp"), compression_method=2)
    kaldiio.save_ark(str(folder / "noisy.ark"), {key: np.float64(matrix[:-1]) for key, matrix in noisy.items()})
    kaldiio.save_ark(str(folder / "ali.ark"), {key: np.append(ids, ids[-2:]) for key, ids in labels.items()})
    longer = ["--steps", 100, "--set", "optimizer.learning_rate=0.01", "--alignments", folder / "ali.ark"]
    pairs = [*longer, "--noisy", folder / "noisy.ark", "--critic", folder / "critic"]
    train("critic", folder / "data", folder / "critic", *longer)
    before = (folder / "critic" / "model.safetensors").read_bytes()
    train("actor", folder / "data", folder / "actor", *pairs)
    blend = ["--set", "mse_decay=0.5", "--set", "min_mse=0.2", "--set", "optimizer.kind=adam_decay"]
    train("mimic", folder / "data", folder / "mimic", *pairs, *blend)
    assert (folder / "critic" / "model.safetensors").read_bytes() == before
    return folder


@pytest.fixture(scope="module")
def heard(run, train, dataset, tiny_recipe, tmp_path_factory):
    """A model of each mode from audio and transcripts alone. The recogniser is gone once the critics have it."""
    folder = tmp_path_factory.mktemp("heard")
    flags = ["--data", dataset, "--recipe", tiny_recipe, "--threads", 1, "--out", folder / "recognizer"]
    run("train-ppg", "recognizer", *flags)
    for seed, name in enumerate(("critic", "second")):
        train("critic", dataset, folder / name, "--aligner", folder / "recognizer", "--seed", seed)
    shutil.rmtree(folder / "recognizer")
    train("actor", dataset, folder / "actor")
    models = ["--critic", folder / "critic", "--target-critic", folder / "second", "--actor", folder / "actor"]
    train("mimic", dataset, folder / "mimic", *models)
    return folder


def summary(model):
    return json.loads((model / "manifest.json").read_text())["summary"]


def log(model, split):
    return [line for line in map(json.loads, (model / "metrics.jsonl").open()) if line["split"] == split]


def test_every_mode_learns_from_kaldis_files(kaldi):
    critic, actor, mimic = (summary(kaldi / name)["best"] for name in ("critic", "actor", "mimic"))
    assert critic["frame_accuracy"] > 0.9 > 0.5 > critic["baseline_frame_accuracy"]
    assert actor["loss"] == actor["mse"] < actor["baseline_mse"] / 2
    assert mimic["loss"] == mimic["mimic"] < mimic["baseline_mimic"] / 2
    assert mimic["frame_accuracy"] > mimic["baseline_frame_accuracy"]


def test_each_epoch_is_reported_and_the_mse_share_decays_to_its_floor(kaldi):
    epochs = log(kaldi / "mimic", "epoch")
    assert len(epochs) > 5 and all(epoch["duration_s"] > 0 for epoch in epochs)
    for done, epoch in enumerate(epochs):
        share = 0.5**done * 0.8 + 0.2
        assert epoch["mse_share"] == pytest.approx(share, rel=1e-5)
        assert epoch["loss"] == pytest.approx((1 - share) * epoch["mimic"] + share * epoch["mse"], rel=1e-5)


def test_the_form_of_the_files_is_no_part_of_a_run(train, tables, kaldi, tmp_path):
    (labels, clean, _), out = tables, tmp_path / "critic"
    kaldiio.save_ark(str(tmp_path / "a.ark"), clean)
    kaldiio.save_ark(str(tmp_path / "a.ali"), labels)
    train("critic", tmp_path / "a.ark", out, "--alignments", tmp_path / "a.ali")
    kaldiio.save_ark(str(tmp_path / "b.txt"), dict(reversed(clean.items())), text=True)
    (tmp_path / "b.ali").write_text("".join(f"{key} {' '.join(map(str, ids))} \n" for key, ids in labels.items()))
    again = train("critic", f"ark,t:{tmp_path / 'b.txt'}", out, "--alignments", tmp_path / "b.ali")
    assert "up to date" in again.stdout + again.stderr
    other = train("critic", tmp_path / "a.ark", out, "--alignments", kaldi / "ali.ark", expect=2)
    assert "labels: its content changed" in other.stderr

    runs = [(key, start, ids[start]) for key, ids in labels.items() for start in range(0, len(ids), 4)]
    (tmp_path / "ctm").write_text(
        "".join(f"{key} 1 {start / 100} 0.04 {'sil' if n == 0 else f'p{n}'}\n" for key, start, n in runs)
    )
    train("critic", tmp_path / "a.ark", tmp_path / "by-ctm", "--ctm", tmp_path / "ctm")
    assert (tmp_path / "by-ctm" / "model.safetensors").read_bytes() == (out / "model.safetensors").read_bytes()


def test_labels_or_pairs_that_are_three_frames_off_are_refused_by_name(train, tables, tmp_path):
    (labels, clean, noisy), data, out = tables, tmp_path / "clean.ark", tmp_path / "out"
    kaldiio.save_ark(str(data), clean)
    for mode, flag, table in (("critic", "--alignments", labels), ("actor", "--noisy", noisy)):
        kaldiio.save_ark(str(tmp_path / "off.ark"), table | {"u07": table["u07"][:-3]})
        errors = train(mode, data, out, flag, tmp_path / "off.ark", expect=1).stderr
        assert "u07 has 32 frames of features but 29" in errors and "off.ark" in errors
        assert flag in train(mode, data, out, expect=2).stderr
    assert not out.exists()


def test_kaldiio_reads_what_map_writes_and_no_utterance_hears_its_neighbour(use, tables, kaldi, tmp_path):
    _, clean, noisy = tables
    kaldiio.save_ark(str(tmp_path / "all.ark"), noisy, scp=str(tmp_path / "all.scp"))
    use(tmp_path / "all.scp", tmp_path / "out", kaldi / "actor")
    mapped, in_order = (
        kaldiio.load_scp(str(tmp_path / "out/feats.scp")),
        kaldiio.load_ark(str(tmp_path / "out/feats.ark")),
    )
    assert [(key, matrix.shape) for key, matrix in in_order] == [(key, matrix.shape) for key, matrix in noisy.items()]
    errors = [np.mean(np.concatenate([side[key] - clean[key] for key in clean]) ** 2) for side in (mapped, noisy)]
    assert mapped["u00"].dtype == np.float32 and errors[0] < errors[1] / 2

    kaldiio.save_ark(str(tmp_path / "some.ark"), {"u05": noisy["u05"], "wide": np.zeros((3, WIDTH + 1), np.float32)})
    assert (
        "wide: it has 7 values a frame"
        in use(tmp_path / "some.ark", tmp_path / "x.ark", kaldi / "actor", expect=1).stderr
    )
    assert np.array_equal(kaldiio.load_scp(str(tmp_path / "x.scp"))["u05"], mapped["u05"])
    for source, out in (("out", "out"), ("all.scp", "all.ark")):
        assert "is an input" in use(tmp_path / source, tmp_path / out, kaldi / "actor", "--overwrite", expect=2).stderr


def test_a_model_of_foreign_features_takes_audio_only_if_its_front_end_is_stated(train, use, kaldi, dataset, tmp_path):
    soundfile.write(tmp_path / "a.wav", np.random.default_rng(0).normal(0, 0.1, 8000), 16000)
    assert "takes no audio" in use(tmp_path / "a.wav", tmp_path / "out", kaldi / "actor", expect=1).stderr
    assert "takes no audio" in train("mimic", dataset, tmp_path / "out", "--critic", kaldi / "critic", expect=1).stderr
    stated = ["--set", "features.sample_rate=8000", "--set", f"features.bands={WIDTH}"]
    train("actor", kaldi / "data", tmp_path / "actor", "--noisy", kaldi / "noisy.ark", *stated)
    use(tmp_path / "a.wav", tmp_path / "out", tmp_path / "actor")
    assert kaldiio.load_scp(str(tmp_path / "out/feats.scp"))["a"].shape == (48, WIDTH)


def test_audio_is_framed_as_kaldi_frames_it_and_one_bad_file_stops_no_other(use, heard, tmp_path):
    (tmp_path / "in").mkdir()
    lengths = {"a b": 16_000, "long": 25 * 16_000 + 7, "short": 399}
    for name, length in lengths.items():
        soundfile.write(tmp_path / "in" / f"{name}.wav", np.random.default_rng(0).normal(0, 0.1, length), 16000)
    for out, flags in (("direct", []), ("plain", ["--bypass"])):
        errors = use(tmp_path / "in", tmp_path / out, heard / "mimic", *flags, expect=1).stderr
        assert "short: it is shorter than a frame" in errors
    use(tmp_path / "plain", tmp_path / "later", heard / "mimic")
    direct, plain, later = (kaldiio.load_scp(str(tmp_path / out / "feats.scp")) for out in ("direct", "plain", "later"))
    assert {key: direct[key].shape for key in direct} == {"a_b": (98, 40), "long": (2498, 40)}
    assert np.allclose(direct["long"], later["long"], atol=1e-4) and not np.allclose(direct["long"], plain["long"])


def test_map_keeps_a_data_directorys_own_features_and_tells_similar_ids_apart(use, heard, tmp_path):
    for seed, name in enumerate(("take 2", "take_2")):
        soundfile.write(tmp_path / f"{name}.wav", np.random.default_rng(seed).normal(0, 0.1, 8000), 16000)
    use(tmp_path, tmp_path / "out", heard / "mimic")
    assert list(kaldiio.load_scp(str(tmp_path / "out/feats.scp"))) == ["take%202", "take_2"]
    assert "0 done, 2 up to date" in use(tmp_path, tmp_path / "out", heard / "mimic").stdout
    (tmp_path / "wav.scp").write_text("a take_2.wav\n")
    (tmp_path / "feats.scp").write_text("a mine.ark:2\n")
    for out in (tmp_path, tmp_path / "feats.ark"):
        assert "feats.scp exists" in use(tmp_path / "wav.scp", out, heard / "mimic", expect=2).stderr
    assert (tmp_path / "feats.scp").read_text() == "a mine.ark:2\n"


def test_models_that_do_not_fit_each_other_are_refused(train, heard, dataset, tmp_path):
    out, critic = tmp_path / "out", ["--critic", heard / "critic"]
    for mode, place, flags, code, message in (
        ("critic", out, [], 1, "--aligner"),
        ("mimic", out, [], 2, "give --critic"),
        ("mimic", out, ["--critic", heard / "actor"], 1, "not a critic"),
        ("mimic", out, [*critic, "--set", "features.bands=30"], 1, "reads other features"),
        ("mimic", out, [*critic, "--actor", heard / "actor", "--set", "network.width=7"], 2, "another network"),
        ("mimic", heard / "critic", [*critic, "--restart"], 2, "--out is also --critic"),
    ):
        assert message in train(mode, dataset, place, *flags, expect=code).stderr


def test_the_report_compares_clean_noisy_and_both_actors_by_two_critics(run, heard, dataset, tiny_recipe, tmp_path):
    flags = ["--data", dataset, "--recipe", tiny_recipe]
    run("train-gan", *flags, "--threads", 1, "--out", heard / "gan")
    models = [heard / name for name in ("gan", "critic", "second", "actor", "mimic")]
    run("evaluate", "models", *flags, "--model", *models, "--valid", "--out", tmp_path)
    report = json.loads((tmp_path / "summary.json").read_text())
    # Only one speaker has transcripts, so some of the denoiser's groups have no labelled frames.
    groups = [group["systems"] for group in report["groups"]["snr_db"].values() if "clean" in group["systems"]]
    assert groups
    for systems in (report["systems"], *groups):
        for name in ("clean", "noisy", "actor", "mimic"):
            assert set(systems[name]) - {"si_sdr"} == {"frame_accuracy", "frame_accuracy_2", "feature_mse"}
        assert systems["clean"]["feature_mse"]["mean"] == 0 < systems["noisy"]["feature_mse"]["mean"]
    noisy = [row for row in csv.DictReader((tmp_path / "scores.csv").open()) if row["system"] == "noisy"]
    assert len({row["id"] for row in noisy}) == len(noisy) and any(
        row["si_sdr"] and row["feature_mse"] for row in noisy
    )
    page = (tmp_path / "index.html").read_text()
    assert 'class="labels' in page and "<h1>clean" not in page and "model-labelled" in page


def test_a_datasets_ctm_labels_its_frames_and_the_report_agrees_with_training(run, train, small_corpus, tmp_path):
    lines = []
    for file in sorted((small_corpus / "speech").rglob("*.ogg")):
        samples = soundfile.read(file)[0]
        levels = np.square(samples[: len(samples) // 800 * 800]).reshape(-1, 800).mean(1)
        loud = np.flatnonzero(levels > levels.mean() / 4)
        lines += [f"{file.parent.name}/{file.stem} 1 {at * 0.05:.2f} 0.05 loud\n" for at in loud]
    (tmp_path / "ctm").write_text("".join(lines))
    data, critic, actor = (tmp_path / name for name in ("data", "critic", "actor"))
    inputs = ["--speech", small_corpus / "speech", "--noise", small_corpus / "noise", "--ctm", tmp_path / "ctm"]
    run("featurize", *inputs, "--out", data)
    train("critic", data, critic, "--steps", 60, "--set", "valid_utterances=99")
    train("actor", data, actor, "--critic", critic, "--set", "valid_utterances=99")
    run("evaluate", "models", "--data", data, "--model", critic, actor, "--valid", "--out", tmp_path / "report")
    systems = json.loads((tmp_path / "report" / "summary.json").read_text())["systems"]
    judged, mapped = summary(critic)["best"], summary(actor)["best"]
    assert judged["frame_accuracy"] > judged["baseline_frame_accuracy"]
    for system, metric, wanted in (
        ("critic", "frame_accuracy", judged["frame_accuracy"]),
        ("clean", "frame_accuracy", judged["frame_accuracy"]),
        ("commonest-label", "frame_accuracy", judged["baseline_frame_accuracy"]),
        ("actor", "frame_accuracy", mapped["frame_accuracy"]),
        ("actor", "feature_mse", mapped["mse"]),
        ("noisy", "feature_mse", mapped["baseline_mse"]),
    ):
        assert systems[system][metric]["mean"] == pytest.approx(wanted, rel=1e-4)
