"""train-ppg from outside: NumPy, libsndfile and a CSV reader open what it writes."""

import csv
import json
import shutil
from itertools import groupby

import numpy as np
import pytest
import soundfile

RATE = 16000


@pytest.fixture(scope="module")
def train(run, dataset, tiny_recipe):
    def train_mode(mode, out, *flags, data=dataset, recipe=tiny_recipe, expect=0):
        fixed = ["--data", data, "--out", out, "--recipe", recipe, "--threads", 1, "--device", "cpu"]
        return run("train-ppg", mode, *fixed, *flags, expect=expect)

    return train_mode


@pytest.fixture(scope="module")
def use(run):
    def use_model(command, source, out, model, *flags, expect=0):
        fixed = ["--model", model, "--threads", 1, "--device", "cpu"]
        return run("train-ppg", command, source, out, *fixed, *flags, expect=expect)

    return use_model


@pytest.fixture(scope="module")
def recognizer(train, tmp_path_factory):
    out = tmp_path_factory.mktemp("recognizer") / "run"
    train("recognizer", out)
    return out


@pytest.fixture(scope="module")
def synthesizer(train, recognizer, tmp_path_factory):
    """Its recogniser is gone afterwards, since its own directory must be enough."""
    folder = tmp_path_factory.mktemp("synthesizer")
    train("synthesizer", folder / "run", "--recognizer", shutil.copytree(recognizer, folder / "copy"))
    assert (folder / "copy" / "model.safetensors").read_bytes() == (recognizer / "model.safetensors").read_bytes()
    shutil.rmtree(folder / "copy")
    return folder / "run"


@pytest.fixture(scope="module")
def recordings(small_corpus, tmp_path_factory):
    """A folder with awkward recordings, and each one's length at the models' rate."""
    folder = tmp_path_factory.mktemp("recordings")
    speech = soundfile.read(min((small_corpus / "speech" / "carlo").iterdir()))[0]
    signals = {"=a b.c": speech, "long": np.resize(speech, 45 * RATE + 7), "one": speech[:1], "quiet": np.zeros(999)}
    for name, samples in signals.items():
        soundfile.write(folder / f"{name}.wav", samples, RATE)
    soundfile.write(folder / "stereo.flac", np.stack([speech[:9000]] * 2, axis=1), 3 * RATE)
    return folder, {name: len(samples) for name, samples in signals.items()} | {"stereo": 3000}


def network(model):
    return json.loads((model / "model.json").read_text())["network"]


def test_posteriors_agree_with_their_labels_and_their_temperature(use, recognizer, synthesizer, recordings, tmp_path):
    folder, lengths = recordings
    use("posteriors", folder, tmp_path / "1", recognizer, "--beam", 1)
    use("posteriors", folder, tmp_path / "2", synthesizer, "--temperature", 2)
    header = json.loads((tmp_path / "1" / "posteriors.json").read_text())
    assert (header["format_version"], header["frame_s"], header["labels"][:2]) == (1, 0.03, ["<blank>", "AA"])
    for name, length in lengths.items():
        plain, flat = (np.load(tmp_path / out / f"{name}.npy") for out in "12")
        assert plain.shape == (length // 480 + 1, 40)
        np.testing.assert_allclose(plain.sum(axis=1), 1, atol=1e-5)
        np.testing.assert_allclose(flat, np.sqrt(plain) / np.sqrt(plain).sum(axis=1, keepdims=True), atol=1e-5)
        with open(tmp_path / "1" / f"{name}.best.csv", newline="") as file:
            rows = list(csv.DictReader(file))
        best = [header["labels"][label] for label in plain.argmax(axis=1)]
        assert [row["label"] for row in rows] == best
        assert float(rows[-1]["time_s"]) == pytest.approx(0.03 * (len(plain) - 1))
        if name != "long":
            decoded = (tmp_path / "1" / f"{name}.decoded").read_text().split()
            assert decoded == [label for label, _ in groupby(best) if label != "<blank>"]


def test_conversion_keeps_lengths_and_goes_on_past_a_bad_file(use, synthesizer, recordings, tmp_path):
    folder, lengths = shutil.copytree(recordings[0], tmp_path / "in"), recordings[1]
    (folder / "broken.wav").write_bytes(b"RIFF")
    errors = use("convert", folder, tmp_path / "out", synthesizer, "--iterations", 1, expect=1).stderr
    assert "broken.wav" in errors and "1 of the 6 utterances" in errors
    found = {file.stem: soundfile.info(file) for file in (tmp_path / "out").glob("*.wav")}
    assert {name: (info.frames, info.samplerate) for name, info in found.items()} == {
        name: (length, RATE) for name, length in lengths.items()
    }
    use("convert", folder / "stereo.flac", tmp_path / "single.wav", synthesizer, "--iterations", 1)
    assert (tmp_path / "single.wav").read_bytes() == (tmp_path / "out" / "stereo.wav").read_bytes()
    assert "is an input" in use("convert", folder, folder, synthesizer, expect=2).stderr
    assert network(synthesizer)["speaker"] == "allison"
    (tmp_path / "anna").mkdir()
    (tmp_path / "anna/stereo.wav").write_text("her own")
    assert "stereo.wav exists" in use("convert", folder, tmp_path / "anna", synthesizer, expect=2).stderr
    again = use("convert", folder, tmp_path / "out", synthesizer, "--iterations", 1, expect=1)
    assert "0 done, 5 up to date" in again.stdout


def test_alignment_keeps_its_transcripts_and_follows_their_edits(use, recognizer, recordings, tmp_path):
    (tmp_path / "in").mkdir()
    for name in ("take 2", "take_2"):
        shutil.copy(recordings[0] / "=a b.c.wav", tmp_path / "in" / f"{name}.wav")
    text = tmp_path / "labels.txt"
    text.write_text("id,text\ntake 2,please\ntake_2,enter\n")
    refusal = use("align", tmp_path / "in", tmp_path, recognizer, "--text", text, "--overwrite", expect=2)
    assert "labels.txt is an input" in refusal.stderr

    def first_phones():
        use("align", tmp_path / "in", tmp_path / "out", recognizer, "--text", text)
        lines = (tmp_path / "out/alignment.ctm").read_text().splitlines()
        return {line.split()[0]: line.split()[4] for line in reversed(lines)}

    assert first_phones() == {"take%202": "P", "take_2": "EH"}
    text.write_text("id,text\ntake 2,enter\ntake_2,please\n")
    assert first_phones() == {"take%202": "EH", "take_2": "P"}


def test_alignment_spells_the_transcript_in_both_forms(use, recognizer, recordings, tmp_path):
    folder, lengths = recordings
    (tmp_path / "text").write_text("id,text\n=a b.c,Please xqzzy enter.\none,too many words\n")
    errors = use("align", folder, tmp_path, recognizer, "--text", tmp_path / "text", expect=1).stderr
    assert "one: the transcript needs" in errors and "long: it has no transcript" in errors and "xqzzy (1)" in errors
    ctm = [line.split() for line in (tmp_path / "alignment.ctm").read_text().splitlines()]
    assert [line[4] for line in ctm] == ["P", "L", "IY", "Z", "<unk>", "EH", "N", "T", "ER"]
    symbols = {number: symbol for symbol, number in map(str.split, (tmp_path / "labels.txt").read_text().splitlines())}
    name, *labels = (tmp_path / "frames.ark").read_text().split()
    expected = ["<blank>"] * round(lengths["=a b.c"] / 160)
    for _, _, start, duration, symbol in ctm:
        first, last = (int(round(time * 1000) + 4) // 10 for time in (float(start), float(start) + float(duration)))
        assert set(expected[first:last]) == {"<blank>"}
        expected[first:last] = [symbol] * (last - first)
    assert (name, [symbols[label] for label in labels]) == ("=a_b.c", expected)


def test_utterances_that_ctc_cannot_use_are_counted_and_left_out(run, train, small_corpus, tmp_path):
    lines = (small_corpus / "text").read_text().splitlines()
    seconds = soundfile.info(small_corpus / "speech" / f"{lines[0].split()[0]}.ogg").duration
    # Few enough letters to pass featurize, and more phones than the recogniser has frames.
    texts = ["w " * int(15 * seconds), "xqzzy qqq please", "please xqzzy please"]
    for at, text in enumerate(texts):
        lines[at] = f"{lines[at].split()[0]} {text}"
    (tmp_path / "text").write_text("\n".join(lines))
    speech = ["--speech", small_corpus / "speech" / "allison", "--text", tmp_path / "text"]
    run("featurize", *speech, "--split", "train", "--out", tmp_path / "data")
    errors = train("recognizer", tmp_path / "run", data=tmp_path / "data", expect=1).stderr
    assert "3 of" in errors and "cost 1 of them" in errors and "xqzzy (2)" in errors
    assert "training on 4 utterances" in errors and "1 for unknown words, 1 too short" in errors
    assert "nothing to validate on" in errors


def test_the_lexicons_content_and_not_its_path_is_the_runs_identity(train, recognizer, tmp_path):
    out, lexicon = shutil.copytree(recognizer, tmp_path / "run"), tmp_path / "lexicon"
    lines = (recognizer / "lexicon.txt").read_text().splitlines()[1:]
    lexicon.write_text("\r\n".join(lines), encoding="utf-16")
    assert "up to date" in train("recognizer", out, "--set", f"text.lexicon={lexicon}").stdout
    lexicon.write_text("\n".join(["please P L EY Z", *lines]))
    assert "lexicon" in train("recognizer", out, "--set", f"text.lexicon={lexicon}", expect=2).stderr


def test_the_reference_recipe_trains_on_characters_and_converts(train, use, root, recordings, tmp_path):
    recipe, few = root / "recipes" / "reference" / "ppg.toml", ["--steps", 1, "--set", "batch_size=1"]
    few += ["--set", "valid_utterances=1"]
    small = ["--set", "text.units=characters", "--set", "network.width=16"]
    assert "cer" in train("recognizer", tmp_path / "r", *few, *small, recipe=recipe).stdout
    small = ["--recognizer", tmp_path / "r", "--set", "mel.width=16", "--set", "linear.width=16"]
    assert "not a training speaker" in train("synthesizer", tmp_path / "s", *small, "--speaker", "x", expect=2).stderr
    train("synthesizer", tmp_path / "s", *few, *small, recipe=recipe)
    stft = network(tmp_path / "s")["stft"]
    assert (stft["fft_samples"], stft["window_samples"], stft["hop_samples"]) == (1024, 800, 200)
    assert "|" in network(tmp_path / "r")["alphabet"]
    use("convert", recordings[0] / "stereo.flac", tmp_path / "out.wav", tmp_path / "s")
    assert soundfile.info(tmp_path / "out.wav").frames == 3000


def test_a_model_of_format_version_1_gives_what_it_gave(use, root, tmp_path):
    stored = root / "train-ppg" / "tests" / "fixtures"
    times = np.arange(4000) / RATE
    soundfile.write(tmp_path / "glide.wav", 0.3 * np.sin(2 * np.pi * (150 + 400 * times) * times), RATE)
    use("posteriors", tmp_path / "glide.wav", tmp_path, stored / "synthesizer-v1")
    np.testing.assert_allclose(np.load(tmp_path / "glide.npy"), np.load(stored / "glide.npy"), atol=1e-4)
    use("convert", tmp_path / "glide.wav", tmp_path / "out.wav", stored / "synthesizer-v1", "--iterations", 0)
    found, expected = (soundfile.read(file)[0] for file in (tmp_path / "out.wav", stored / "glide-converted.wav"))
    assert np.abs(found - expected).max() < 0.01 * np.abs(expected).max()
