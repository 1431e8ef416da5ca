"""From one `make all` to a decision: held-out sets, recipes and seeds, what is printed, and the keys' meanings."""

import csv
import json
import tomllib

import numpy as np
import pytest
import soundfile

RATE = 16_000
SEEDS = (0, 1)
RECIPES = {"narrow": 8, "wide": 16}
STAGES = [
    ["featurize"],
    ["train-gan"],
    ["train-vad"],
    *(["train-ppg", mode] for mode in ("recognizer", "synthesizer")),
    *(["train-mimic", mode] for mode in ("critic", "actor", "mimic")),
]


@pytest.fixture(scope="module")
def pairs(small_corpus, tmp_path_factory):
    """train/, valid/ and test/, each with clean/ and noisy/, and with speakers of their own."""
    folder, rng = tmp_path_factory.mktemp("pairs"), np.random.default_rng(0)
    speakers = sorted((small_corpus / "speech").iterdir())
    for speaker, split in zip(speakers, ["train", "train", "valid", "test"], strict=True):
        for file in speaker.iterdir():
            clean = 0.5 * soundfile.read(file)[0]
            for side, samples in [("clean", clean), ("noisy", clean + rng.normal(0, 0.02, clean.size))]:
                (folder / split / side).mkdir(parents=True, exist_ok=True)
                soundfile.write(folder / split / side / f"{speaker.name}-{file.stem}.wav", samples, RATE)
    return folder


@pytest.fixture(scope="module")
def variables(pairs):
    for name, width in RECIPES.items():
        recipe = f"[gan]\nsteps = 4\nbatch_size = 2\nnetwork.width = {width}\n[evaluate]\nmetrics = ['si_sdr']\n"
        (pairs / f"{name}.toml").write_text(recipe)
    sets = {"": "train", "VALID_": "valid", "TEST_": "test"}
    inputs = {
        f"{prefix}{side.upper()}": pairs / split / side for prefix, split in sets.items() for side in ("clean", "noisy")
    }
    recipes = " ".join(f"'{pairs / name}.toml'" for name in RECIPES)
    fixed = {"BUILD": 0, "STAGES": "gan", "DEVICE": "cpu", "OUT": pairs / "out"}
    return inputs | fixed | {"RECIPES": recipes, "SEEDS": " ".join(map(str, SEEDS))}


@pytest.fixture(scope="module")
def printed(make, binaries, variables):
    return make("all", **variables)


def read_scores(report):
    with (report / "scores.csv").open(newline="") as table:
        return list(csv.DictReader(table))


def test_a_recipes_seeds_make_one_row_with_their_mean_and_spread(printed, pairs):
    report = pairs / "out/report"
    summary, rows = json.loads((report / "summary.json").read_text()), read_scores(report)
    assert "seed0" not in (report / "summary.tex").read_text()
    for name in RECIPES:
        systems = [f"gan-{name}-seed{seed}" for seed in SEEDS]
        means = [np.mean([float(row["si_sdr"]) for row in rows if row["system"] == system]) for system in systems]
        figure = summary["systems"][f"gan-{name}"]["si_sdr"]
        assert [figure["mean"], figure["seed_sd"]] == pytest.approx([np.mean(means), np.std(means, ddof=1)], abs=1e-4)
        assert figure["ci95"][0] < min(means) < max(means) < figure["ci95"][1]
        assert any(line.startswith(f"gan-{name} ") for line in (report / "summary.tex").read_text().splitlines())


def test_the_users_sets_are_the_ones_held_out(printed, pairs):
    def names(split):
        return {file.stem for file in (pairs / split / "clean").iterdir()}

    assert {row["id"] for row in read_scores(pairs / "out/report")} == names("test")
    index = [json.loads(line) for line in (pairs / "out/data/index.jsonl").read_text().splitlines()[1:]]
    assert {row["id"] for row in index if row["part"] in ("train", "aside")} == names("train")
    assert "validation data" in json.loads((pairs / "out/runs/wide/seed1/gan/run.json").read_text())["inputs"]


def test_a_run_prints_headings_and_ends_with_the_decision(make, printed, variables):
    assert "[8/8]" in printed.stderr and "validation" not in printed.stderr
    assert "Keep the shipped model" in printed.stdout and len(printed.stdout.splitlines()) < 8
    assert "--model" not in printed.stdout.splitlines()[-1].partition("#")[0]
    assert make("all", **variables).stderr.count("up to date") == 8


def test_a_detector_is_scored_on_the_users_own_recordings(run, root, dataset, pairs, tmp_path):
    recordings = sorted((pairs / "test/noisy").iterdir())
    (tmp_path / "turns.rttm").write_text("".join(f"SPEAKER {each.stem} 1 0.2 0.6 <NA> <NA> a\n" for each in recordings))
    truth = ["--vad-audio", pairs / "test/noisy", "--vad-rttm", tmp_path / "turns.rttm"]
    flags = ["--data", dataset, "--model", root / "pretrained/detector", "--out", tmp_path / "out"]
    run("evaluate", "models", *flags, *truth)
    assert {row["id"] for row in read_scores(tmp_path / "out")} == {each.stem for each in recordings}
    assert not json.loads((tmp_path / "out/summary.json").read_text())["model_labelled"]


@pytest.mark.parametrize("stage", STAGES, ids=" ".join)
def test_every_key_has_a_meaning_and_the_list_is_a_recipe(run, stage, tmp_path):
    listed = run(*stage, "--keys").stdout
    assert len(tomllib.loads(listed)) == 1
    assert [line for line in listed.splitlines() if line.rstrip().endswith("#")] == []
    (tmp_path / "all.toml").write_text(listed)
    assert run(*stage, "--keys", "--recipe", tmp_path / "all.toml").stdout == listed
