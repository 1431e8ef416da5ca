"""The Makefile's pipeline: its commands, seen by stand-in programs, and its reruns, with the real ones."""

import json
import os
import shutil
import subprocess
import sys

import pytest

AWKWARD = """=a <b> "c" 'd' $HOME $(shell touch ran) `touch ran` ;#%j*"""

RECORDER = f"""#!{sys.executable} -S
import json, os, sys
with open("calls", "a") as calls:
    print(json.dumps([os.path.basename(sys.argv[0]), *sys.argv[1:]]), file=calls)
"""

# Answers as if the data held what the file `holds` says.
FEATURIZE = RECORDER.replace(
    "with open", 'if "--holds" in sys.argv:\n    sys.exit(print(open("holds").read()))\nwith open'
)

TRAINERS = ["gan", "vad", "recognizer", "synthesizer", "critic", "actor", "mimic"]


@pytest.fixture
def calls(make, checkout):
    """Runs Make on data that `holds` some things, and returns each stage's command in the order that they ran."""
    stand_in(checkout / "target/release/featurize", FEATURIZE)
    for name in ("train-gan", "train-vad", "train-ppg", "train-mimic", "evaluate"):
        stand_in(checkout / "target/release" / name, RECORDER)

    def record(*goals, holds="noise\ntranscripts", **variables):
        (checkout / "holds").write_text(holds)
        (checkout / "calls").write_text("")
        make(*goals, at=checkout, BUILD=0, **variables)
        commands = map(json.loads, (checkout / "calls").read_text().splitlines())
        return {values(command, "--out")[0].rpartition("/")[2]: command for command in commands}

    return record


def stand_in(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(script)
    path.chmod(0o755)


def values(command, flag):
    return [command[index + 1] for index, word in enumerate(command) if word == flag]


def test_users_text_reaches_the_programs_as_it_is(calls, checkout):
    inputs = ("speech", "noise", "rooms", "text", "recipe")
    for name in inputs:
        (checkout / f"{AWKWARD}{name}").touch()
    paths = {name.upper(): f"{AWKWARD}{name}" for name in (*inputs, "out")}
    ran = calls("all", GAN_FLAGS="""--set 'a=$b c' --set d="`e`" """, **paths)
    for name in inputs:
        assert values(ran["data"], f"--{name}") == [f"{AWKWARD}{name}"]
    assert values(ran["gan"], "--data") == [f"{AWKWARD}out/data"]
    assert values(ran["gan"], "--set") == ["a=$b c", "d=`e`"]
    assert not (checkout / "ran").exists()
    flags = r"""--set a=^(p\d+)_ --set 'b=\w\\' --set c=x\ y --set "d=\." --set '' """
    assert values(calls("data", DATA_FLAGS=flags)["data"], "--set") == [r"a=^(p\d+)_", r"b=\w\\", "c=x y", r"d=\.", ""]
    assert values(calls("data", OUT="-x")["data"], "--out") == ["./-x/data"]


def test_the_demos_recipe_and_text_are_only_for_its_audio(calls, checkout):
    demo = calls("data")["data"]
    assert values(demo, "--recipe") == [str(checkout / "recipes/demo.toml")]
    assert values(demo, "--text") == [str(checkout / "demo/text")]
    own = calls("data", SPEECH="scripts", NOISE="demo/noise")["data"]
    assert values(own, "--recipe") == values(own, "--text") == []
    assert values(calls("data", NOISE="scripts")["data"], "--recipe") == []
    pairs = calls("data", CLEAN="scripts", NOISY="recipes")["data"]
    assert pairs[1:] == ["--clean", "scripts", "--noisy", "recipes", "--out", "artifacts/data", "--restart"]


def test_stages_run_in_order_under_many_jobs(calls):
    ran = calls("-j8", "all", DEVICE="cpu")
    order = list(ran)
    assert order[0] == "data" and order[-1] == "report"
    assert sorted(("mimic", "actor", "critic", "recognizer"), key=order.index) == [
        "recognizer",
        "critic",
        "actor",
        "mimic",
    ]
    assert values(ran["actor"], "--critic") == ["artifacts/critic"] and values(ran["actor"], "--device") == ["cpu"]
    assert values(ran["report"], "--model") == [f"artifacts/{name}" for name in TRAINERS]


def test_a_family_without_its_labels_is_skipped_and_reported(calls):
    ran = calls("all", holds="noise")
    assert list(ran) == ["data", "gan", "vad", "report"]
    assert values(ran["report"], "--skipped") == ["ppg: it needs TEXT", "mimic: it needs CTM or TEXT"]


def test_the_critic_needs_the_recogniser_only_without_a_ctm(calls):
    aligned, labelled = calls("all", STAGES="mimic"), calls("all", STAGES="mimic", holds="noise\nctm")
    assert list(aligned) == ["data", "recognizer", "critic", "actor", "mimic", "report"]
    assert values(aligned["critic"], "--aligner") == ["artifacts/recognizer"]
    assert list(labelled) == ["data", "critic", "actor", "mimic", "report"] and "--aligner" not in labelled["critic"]


def test_only_the_chosen_stages_run(calls):
    assert list(calls("all", STAGES="ppg")) == ["data", "recognizer", "synthesizer", "report"]
    assert list(calls("out/gan/manifest.json", OUT="out")) == ["data", "gan"]


@pytest.mark.parametrize(
    ("files", "source", "transcribed"),
    [
        ({"s/19/19-1.trans.txt": "19-1-0 a", "s/19/19-1-0.flac": ""}, "s", True),
        ({"s/a.wav": "", "s/README.txt": ""}, "s", False),
        ({"s.csv": "path,normalized_text\r\na.wav,hello"}, "s.csv", True),
        ({"s.txt": "spoken words.ogg\n"}, "s.txt", False),
    ],
)
def test_featurize_says_whether_the_speech_has_transcripts(make, binaries, tmp_path, files, source, transcribed):
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    plan = make("plan", SPEECH=tmp_path / source, OUT=tmp_path / "out").stderr
    assert ("recognizer" in plan) == transcribed and not (tmp_path / "out").exists()


def test_a_section_that_no_stage_reads_is_refused_before_any_work(make, binaries, tmp_path):
    (tmp_path / "recipe.toml").write_text("[denoiser]\nsteps = 1\n")
    refused = make("all", BUILD=0, RECIPE=tmp_path / "recipe.toml", OUT=tmp_path / "out", expect=2)
    assert "unknown section [denoiser]" in refused.stderr and not (tmp_path / "out/data").exists()


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"SPEECH": "absent"}, "SPEECH is 'absent', which does not exist"),
        ({"CLEAN": "demo"}, "or CLEAN and NOISY"),
        ({"STAGES": "gun"}, "STAGES has 'gun', and the families are: gan"),
        ({"SPEECH": "scripts", "STAGES": "gan"}, "skipping gan: it needs NOISE or NOISY"),
        ({"NOIZE": "demo"}, "there is no variable NOIZE; the nearest is NOISE."),
        ({"gan_flag": "x"}, "the nearest is GAN_FLAGS."),
        ({"GAN_FLAGS": "--set 'a"}, "a quote is left open"),
    ],
)
def test_bad_variables_are_refused_before_the_build(make, checkout, variables, message):
    assert message in make("all", at=checkout, expect=2, PYTHON="false", CARGO="false", **variables).stderr
    assert not (checkout / ".cargo").exists()


GPU_OPTIONS = ["--gpus-per-node=2", "--gres gpu:1", "--tres-per-task=cpu=4,gres/gpu=1", "--ntasks-per-gpu=1"]


@pytest.mark.parametrize(
    ("options", "gpu"), [*((each, True) for each in GPU_OPTIONS), ("--tres-per-task=cpu=4", False)]
)
def test_submit_chains_the_jobs_and_prepares_for_gpus(make, calls, checkout, options, gpu):
    (checkout / "holds").write_text("noise\ntranscripts")
    resources = f"# mine\r\nall --time=5 # --gpus=1\r\ndata -a 0-1\r\ngan {options}"
    (checkout / "resources").write_text(resources, encoding="utf-8-sig")
    stand_in(checkout / "bin/sbatch", RECORDER + 'print(len(open("calls").readlines()))')
    stand_in(checkout / "scripts/setup.sh", '#!/bin/sh\necho "$CUDA" >cuda')
    path = f"{checkout / 'bin'}:{os.environ['PATH']}"
    variables = {"CARGO": "true", "RESOURCES": "resources", "STAGES": "gan ppg", "ROOMS": "demo", "OUT": AWKWARD}
    submitted = make("-s", "submit", at=checkout, env={"PATH": path}, **variables).stdout
    assert submitted.split()[::2] == ["data", "finish", "gan", "recognizer", "synthesizer", "report"]
    data, finish, *later = map(json.loads, (checkout / "calls").read_text().splitlines())
    assert values(data, "--shard") == ["auto"] and values(data, "--rooms") == ["demo"]
    assert "--dependency=afterok:1" in finish
    assert "--dependency=afterok:1:4:2" in later[2] and "--dependency=afterok:1:3:4:5:2" in later[3]
    assert (checkout / "cuda").read_text().strip() == "1" * gpu

    # The jobs start, and the dataset turns out to have lost its transcripts.
    (checkout / "holds").write_text("noise")
    (checkout / "calls").write_text("")
    for job in later:
        subprocess.run(job[job.index("env") :], cwd=checkout, check=True)
    gan, report = map(json.loads, (checkout / "calls").read_text().splitlines())
    assert values(gan, "--device") == ["cuda"] * gpu
    assert values(report, "--model") == [f"{AWKWARD}/gan"] and values(report, "--skipped") == ["ppg: it needs TEXT"]


def test_only_what_a_change_affects_runs_again(make, binaries, small_corpus, tiny_recipe, tmp_path):
    corpus = shutil.copytree(small_corpus, tmp_path / f"{AWKWARD}corpus")
    recipe, out = tmp_path / "recipe.toml", tmp_path / f"{AWKWARD}out"
    recipe.write_text(tiny_recipe.read_text())
    audio, times = {"SPEECH": corpus / "speech", "NOISE": corpus / "noise"}, {}

    def rerun():
        make("-j2", "all", BUILD=0, STAGES="gan", RECIPE=recipe, OUT=out, TRAIN_FLAGS="--threads 1", **audio)
        before = dict(times)
        times.update({name: (out / name / "manifest.json").stat().st_mtime_ns for name in ("data", "gan", "report")})
        return [name for name in times if times[name] != before.get(name)]

    assert rerun() == ["data", "gan", "report"]
    utterance = next((corpus / "speech/carlo").iterdir())
    utterance.touch()
    recipe.write_text(recipe.read_text() + "# A comment changes no setting.\n")
    assert rerun() == []
    recipe.write_text(recipe.read_text().replace("batch_size = 5", "batch_size = 3"))
    assert rerun() == ["gan", "report"]
    assert (out / "gan.old-1/model.safetensors").exists()
    utterance.unlink()
    assert rerun() == ["data", "gan", "report"]
