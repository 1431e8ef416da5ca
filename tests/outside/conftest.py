"""Fixtures for the checks that run the built programs from outside."""

import os
import shutil
import subprocess
import tomllib
from collections.abc import Callable
from pathlib import Path

import pytest

UTTERANCES_PER_SPEAKER = 6
NOISE_KINDS = ("fire", "water", "wind")


@pytest.fixture(scope="session")
def root() -> Path:
    """The repository."""
    return Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def binaries(root: Path) -> Path:
    """The folder of the built programs."""
    folder = root / "target" / "release"
    assert (folder / "featurize").exists(), "run `make build` first"
    return folder


@pytest.fixture(scope="session")
def run(binaries: Path) -> Callable[..., subprocess.CompletedProcess[str]]:
    """`run("featurize", "--out", path)` runs a program, checks its exit code (`expect=`) and returns its output."""

    def run_program(program: str, *arguments: object, expect: int = 0) -> subprocess.CompletedProcess[str]:
        command = [str(binaries / program), *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        assert result.returncode == expect, f"{command} ended with {result.returncode}:\n{result.stderr}"
        return result

    return run_program


@pytest.fixture(scope="session")
def small_corpus(root: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A folder with `speech/`, `noise/` and `text`: each demo speaker's shortest utterances and seven noises."""
    corpus = tmp_path_factory.mktemp("corpus")
    for speaker in (root / "demo" / "speech").iterdir():
        folder = corpus / "speech" / speaker.name
        folder.mkdir(parents=True)
        for file in sorted(speaker.iterdir(), key=lambda file: (file.stat().st_size, file))[:UTTERANCES_PER_SPEAKER]:
            shutil.copy(file, folder)
    for kind in NOISE_KINDS:
        shutil.copytree(root / "demo" / "noise" / kind, corpus / "noise" / kind)
    lines = (root / "demo" / "text").read_text().splitlines(keepends=True)
    kept = [line for line in lines if (corpus / "speech" / f"{line.split()[0]}.ogg").exists()]
    (corpus / "text").write_text("".join(kept))
    return corpus


@pytest.fixture(scope="session")
def dataset(
    run: Callable[..., subprocess.CompletedProcess[str]], small_corpus: Path, tmp_path_factory: pytest.TempPathFactory
) -> Path:
    """`small_corpus` through `featurize` with its default settings. Tests share it, so they only read it."""
    out = tmp_path_factory.mktemp("dataset") / "data"
    speech, noise, text = (small_corpus / name for name in ("speech", "noise", "text"))
    run("featurize", "--speech", speech, "--noise", noise, "--text", text, "--out", out)
    return out


@pytest.fixture(scope="session")
def make(root: Path) -> Callable[..., subprocess.CompletedProcess[str]]:
    """`make("all", OUT=path)` runs Make in the repository or `at=`, without the calling Make's variables."""
    kept = ("PATH", "HOME", "RUSTUP_HOME", "CARGO_HOME", "LD_LIBRARY_PATH", "AURICLE_CACHE", "SLURM_CONF")
    inherited = {name: os.environ[name] for name in kept if name in os.environ}

    def run_make(
        *goals: str, at: Path = root, expect: int = 0, env: dict[str, str] | None = None, **variables: object
    ) -> subprocess.CompletedProcess[str]:
        command = [shutil.which("make"), *goals, *(f"{name}={value}" for name, value in variables.items())]
        environment = inherited | (env or {})
        result = subprocess.run(command, cwd=at, env=environment, capture_output=True, text=True, check=False)
        assert result.returncode == expect, f"{command} ended with {result.returncode}:\n{result.stderr}"
        return result

    return run_make


@pytest.fixture
def checkout(root: Path, tmp_path: Path) -> Path:
    """A copy of the Makefile and its scripts, with nothing built or set up."""
    copy = tmp_path / "a checkout"
    for folder in ("scripts", "schedulers", "recipes"):
        shutil.copytree(root / folder, copy / folder)
    for file in ("Makefile", "Cargo.toml"):
        shutil.copy(root / file, copy)
    (copy / "demo").symlink_to(root / "demo")
    return copy


@pytest.fixture(scope="session")
def whisper(root: Path) -> Path:
    """The folder of whisper-tiny, in the cache that set-up filled."""
    cache = tomllib.loads((root / ".cargo/config.toml").read_text())["env"]["AURICLE_CACHE"]
    return Path(cache) / "models/openai/whisper-tiny"


@pytest.fixture(scope="session")
def tiny_recipe() -> Path:
    """Settings under which the whole pipeline takes seconds."""
    return Path(__file__).with_name("tiny.toml")
