"""`make install` and `make dist` give programs that need neither the checkout nor the cache."""

import subprocess
import sys
import tarfile

import pytest


@pytest.fixture(scope="module")
def programs(root):
    return {"featurize", "evaluate", "infer", "adapt", *(folder.name for folder in root.glob("train-*"))}


@pytest.fixture(scope="module")
def prefix(make, tmp_path_factory):
    """An installation that was made twice, and then moved."""
    first = tmp_path_factory.mktemp("install") / "first"
    for _ in range(2):
        make("install", BUILD=0, CUDA=0, PREFIX=first)
    return first.rename(first.with_name("it's $moved"))


def bare(*command, home, **variables):
    """Runs a command away from the checkout, with none of this shell's variables."""
    env = {"HOME": str(home), "PATH": "/usr/bin:/bin"} | variables
    result = subprocess.run([*map(str, command)], cwd=home, env=env, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    return result.stdout


def assert_libraries_are_its_own(tree, programs, root):
    assert {file.name for file in (tree / "bin").iterdir()} == programs
    for name in programs:
        loaded = bare(tree / "bin" / name, home=tree, LD_TRACE_LOADED_OBJECTS="1").splitlines()
        theirs = [line for line in loaded if any(part in line for part in ("libtorch", "libc10", "libcu"))]
        assert bool(theirs) == (name not in ("featurize", "infer", "adapt")), name
        assert all(f"=> {tree}/" in line for line in theirs), theirs
        assert not any("not found" in line or f"{root}/" in line for line in loaded), loaded


def test_installed_programs_load_only_the_installed_libtorch(prefix, programs, root):
    assert_libraries_are_its_own(prefix, programs, root)


def test_the_installed_trunk_and_lexicon_are_enough_to_train(prefix, dataset, tiny_recipe, tmp_path):
    flags = ["--data", dataset, "--recipe", tiny_recipe, "--steps", 1, "--threads", 1, "--device", "cpu"]
    cache = str(prefix / "share/auricle")
    bare(prefix / "bin/train-gan", *flags, "--out", "gan", home=tmp_path, AURICLE_CACHE=cache)
    bare(prefix / "bin/train-ppg", "recognizer", *flags, "--out", "recognizer", home=tmp_path, AURICLE_CACHE=cache)


def test_an_installed_program_prefers_its_own_models_to_the_cache(prefix, dataset, tiny_recipe, tmp_path):
    subprocess.run(["cp", "-al", prefix, tmp_path / "copy"], check=True)
    lexicon = tmp_path / "copy/share/auricle/lexicons/cmudict.dict"
    lexicon.unlink()
    lexicon.touch()
    command = [tmp_path / "copy/bin/train-ppg", "recognizer", "--data", dataset, "--out", tmp_path / "run"]
    result = subprocess.run([*command, "--device", "cpu"], env={}, capture_output=True, text=True, check=False)
    assert result.returncode == 1 and f"cannot use the lexicon {lexicon}" in result.stderr


def test_bash_completes_each_program(prefix, programs, tmp_path):
    script = """source "$1"; COMP_WORDS=("$2" --ver); COMP_CWORD=1
        read -r _ function _ < <(complete -p "$2" | grep -o -- '-F .*'); "$function" "$2" --ver "$2"
        echo "${COMPREPLY[@]}" """
    for name in programs:
        file = prefix / "share/bash-completion/completions" / name
        assert bare("bash", "-c", script, "-", file, name, home=tmp_path) == "--version\n"
        assert (prefix / f"share/zsh/site-functions/_{name}").read_text().startswith(f"#compdef {name}")
        assert f"complete -c {name} " in (prefix / f"share/fish/vendor_completions.d/{name}.fish").read_text()


def test_the_archive_runs_where_it_is_unpacked(make, programs, root, tmp_path):
    make("dist", BUILD=0, CUDA=0, ARCHIVE=tmp_path / "made/auricle.tar")
    (file,) = (tmp_path / "made").iterdir()
    with tarfile.open(file) as archive:
        archive.extractall(tmp_path / "unpacked", filter="data")
    file.unlink()
    (tree,) = (tmp_path / "unpacked").iterdir()
    assert_libraries_are_its_own(tree, programs, root)
    assert "the CPU" in bare(tree / "bin/train-gan", "--check-device", "--device", "cpu", home=tmp_path)


def test_a_prefix_that_cannot_be_made_gets_one_line(make, tmp_path):
    (tmp_path / "file").touch()
    assert f"cannot write to {tmp_path}/file/x" in make("install", BUILD=0, PREFIX=tmp_path / "file/x", expect=2).stderr


def test_cargo_install_of_one_stage_needs_no_cmake(root, programs):
    for name in sorted(programs):
        command = ["cargo", "tree", "--frozen", "--edges=normal,build", "--prefix=none", f"--package=auricle-{name}"]
        tree = subprocess.run(command, cwd=root, capture_output=True, text=True, check=True).stdout
        crates = {line.split()[0] for line in tree.splitlines()}
        assert "cmake" not in crates, name
        assert ("torch-sys" in crates) == (name not in ("featurize", "infer", "adapt")), name


def test_the_installed_bindings_work_from_the_moved_tree(prefix, root, tmp_path):
    subprocess.run(["cp", "-al", prefix, tmp_path / "tree"], check=True)
    lib = tmp_path / "tree/lib"
    flags = bare("pkg-config", "--cflags", "--libs", "auricle", home=tmp_path, PKG_CONFIG_PATH=str(lib / "pkgconfig"))
    bare("cc", root / "bindings/c/examples/clean.c", *flags.split(), "-o", "clean", home=tmp_path)
    cleaning = "head -c 4000 /dev/zero | ./clean 16000 1 100 | wc -c"
    assert bare("sh", "-c", cleaning, home=tmp_path, LD_LIBRARY_PATH=str(lib)) == "4000\n"

    script = "import auricle; print(auricle.Detector().hop_s > 0)"
    assert bare(sys.executable, "-c", script, home=tmp_path, PYTHONPATH=str(lib / "auricle/python")) == "True\n"

    plugin = "lib/ladspa/libauricle_ladspa.so"
    microphone = (prefix / "share/auricle/auricle-microphone.conf").read_text()
    assert f'plugin = "{prefix.with_name("first")}/{plugin}"' in microphone and (prefix / plugin).exists()
