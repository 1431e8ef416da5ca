"""The Makefile's pipeline: its commands, seen by stand-in programs, and its reruns, with the real ones."""

import json
import os
import shutil
import sys

import pytest

AWKWARD = """=a <b> "c" 'd' $HOME $(shell touch ran) `touch ran` ;#%j*"""

RECORDER = f"""#!{sys.executable} -S
import json, os, sys
with open("calls", "a") as calls:
    print(json.dumps([os.path.basename(sys.argv[0]), *sys.argv[1:]]), file=calls)
"""

STAGES = """
gan      gan    NOISE|NOISY    -                           train-gan
aligner  ppg    TEXT           -                           train-gan aligner
critic   mimic  -              aligner=aligner             train-gan critic
actor    mimic  CTM,NOISE      critic=critic,base=gan      train-gan actor
"""


@pytest.fixture
def calls(make, checkout):
    """Runs Make on a table of four trainers, and returns each stage's command in the order that they ran."""
    (checkout / "scripts/stages.txt").write_text(STAGES)
    for name in ("featurize", "train-gan", "evaluate"):
        stand_in(checkout / "target/release" / name, RECORDER)

    def record(*goals, **variables):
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
    for name in ("speech", "noise", "text", "recipe"):
        (checkout / f"{AWKWARD}{name}").touch()
    paths = {name.upper(): f"{AWKWARD}{name}" for name in ("speech", "noise", "text", "recipe", "out")}
    ran = calls("all", GAN_FLAGS="""--set 'a=$b c' --set d="`e`" """, **paths)
    for name in ("speech", "noise", "text", "recipe"):
        assert values(ran["data"], f"--{name}") == [f"{AWKWARD}{name}"]
    assert values(ran["gan"], "--data") == [f"{AWKWARD}out/data"]
    assert values(ran["gan"], "--set") == ["a=$b c", "d=`e`"]
    assert not (checkout / "ran").exists()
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
    ran = calls("-j8", "all", CTM="Makefile", DEVICE="cpu")
    order = list(ran)
    assert order[0] == "data" and order[-2:] == ["actor", "report"] and order.index("aligner") < order.index("critic")
    assert values(ran["actor"], "--critic") == ["artifacts/critic"] and values(ran["actor"], "--device") == ["cpu"]
    assert values(ran["report"], "--model") == [f"artifacts/{name}" for name in ("gan", "aligner", "critic", "actor")]


def test_a_family_without_its_labels_is_skipped_and_reported(calls):
    ran = calls("all", TEXT="")
    assert list(ran) == ["data", "gan", "report"]
    assert values(ran["report"], "--skipped") == ["ppg: it needs TEXT", "mimic: it needs the aligner stage"]


def test_the_critic_needs_the_recogniser_only_without_a_ctm(calls, root, checkout):
    shutil.copy(root / "scripts/stages.txt", checkout / "scripts")
    for name in ("train-ppg", "train-mimic"):
        stand_in(checkout / "target/release" / name, RECORDER)
    aligned, labelled = calls("all", STAGES="mimic"), calls("all", STAGES="mimic", CTM="Makefile", TEXT="")
    assert list(aligned) == ["data", "recognizer", "critic", "actor", "mimic", "report"]
    assert values(aligned["critic"], "--aligner") == ["artifacts/recognizer"]
    assert list(labelled) == ["data", "critic", "actor", "mimic", "report"] and "--aligner" not in labelled["critic"]


@pytest.mark.parametrize(
    ("files", "source", "transcribed"),
    [
        ({"s/19/19-1.trans.txt": ""}, "s", True),
        ({"s/a b.wav": "", "s/a b.txt": ""}, "s", True),
        ({"s/a.wav": "", "s/README.txt": ""}, "s", False),
        ({"s.tsv": "path\tsentence\r\n"}, "s.tsv", True),
        ({"s.jsonl": '{"audio_filepath": "context/a.wav"}'}, "s.jsonl", False),
    ],
)
def test_transcripts_that_come_with_the_speech_count(calls, checkout, files, source, transcribed):
    for name, content in files.items():
        (checkout / name).parent.mkdir(parents=True, exist_ok=True)
        (checkout / name).write_text(content)
    assert ("aligner" in calls("all", SPEECH=source, NOISE="scripts")) == transcribed


def test_a_chosen_family_brings_what_it_starts_from(calls):
    assert list(calls("all", STAGES="ppg")) == ["data", "aligner", "report"]
    assert set(calls("all", STAGES="mimic")) == {"data", "gan", "aligner", "critic", "report"}
    assert list(calls("out/gan/manifest.json", OUT="out")) == ["data", "gan"]


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"SPEECH": "absent"}, "SPEECH is 'absent', which does not exist"),
        ({"CLEAN": "demo"}, "or CLEAN and NOISY"),
        ({"STAGES": "gun"}, "STAGES has 'gun', and the families are: gan"),
        ({"SPEECH": "scripts", "STAGES": "gan"}, "skipping gan: it needs NOISE or NOISY"),
        ({"GAN_FLAGS": "--set 'a"}, "a quote is left open"),
    ],
)
def test_bad_variables_are_refused_before_the_build(make, checkout, variables, message):
    assert message in make("all", at=checkout, expect=2, PYTHON="false", CARGO="false", **variables).stderr
    assert not (checkout / ".cargo").exists()


@pytest.mark.parametrize(("options", "gpu"), [("--gpus-per-node=2", True), ("--gres gpu:1", True), ("--mem=1G", False)])
def test_submit_chains_the_jobs_and_prepares_for_gpus(make, checkout, options, gpu):
    (checkout / "scripts/stages.txt").write_text(STAGES)
    (checkout / "resources").write_text(f"all --time=5 # --gpus=1\r\ndata -a 0-1\r\ncritic {options}")
    stand_in(checkout / "bin/sbatch", RECORDER + 'print(len(open("calls").readlines()))')
    stand_in(checkout / "scripts/setup.sh", '#!/bin/sh\necho "$CUDA" >cuda')
    path = f"{checkout / 'bin'}:{os.environ['PATH']}"
    submitted = make("-s", "submit", at=checkout, env={"PATH": path}, CARGO="true", RESOURCES="resources").stdout
    assert submitted.split() == ["data", "1", "finish", "2", "gan", "3", "aligner", "4", "critic", "5", "report", "6"]
    data, finish, gan, _, critic, report = map(json.loads, (checkout / "calls").read_text().splitlines())
    assert values(data, "--shard") == ["auto"] and "--dependency=afterok:1" in finish
    assert "--dependency=afterok:1:4:2" in critic and "--dependency=afterok:1:3:4:5:2" in report
    assert values(critic, "--device") == ["cuda"] * gpu and values(gan, "--device") == []
    assert (checkout / "cuda").read_text().strip() == "1" * gpu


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
