# `make help` lists the targets and the variables. scripts/stages.sh lists the trainers and their order.

# Make would expand a `$` in a user's path, and a shell would parse its quotes. So each command-line variable is frozen
# as it was typed, and reaches the scripts through the environment, never through a recipe's text.
given := $(foreach name,$(.VARIABLES),$(if $(filter command,$(origin $(name))),$(name)))
$(foreach name,$(given),$(eval override $(name) := $$(value $(name)))$(eval export $(name)))
MAKEOVERRIDES :=
misspelt := $(if $(given),$(shell scripts/variables.sh '$(subst ',,$(given))'))
$(if $(misspelt),$(error $(misspelt)))

cargo := scripts/cargo.sh
test_python = python=$$(scripts/python-env.sh test tests/outside/requirements/*.txt)
rules := $(shell scripts/stage.sh rules)
stages := $(sort $(subst :, ,$(rules)))

.DEFAULT_GOAL := all
.PHONY: all adapt adapt-variables variables plan $(stages) setup build install dist submit test lint bench test-gpu gpu-bundle test-slurm test-launchers help

all: report
	@scripts/stage.sh conclude

# Every stage is always started: it compares its settings and inputs by content, which file times cannot do.
$(foreach rule,$(rules),$(eval $(rule)))
data: variables build
	@scripts/stage.sh show data
	@scripts/stage.sh announce
$(filter-out data,$(stages)):
	@scripts/stage.sh show $@

# A stage's manifest is another name for the stage.
manifests := $(filter %/manifest.json,$(MAKECMDGOALS))
ifneq ($(manifests),)
$(manifests): $(or $(value OUT),artifacts)/%/manifest.json: % ; @:
endif

variables:
	@scripts/stage.sh check all

adapt: adapt-variables build
	@scripts/stage.sh adapt

adapt-variables:
	@scripts/stage.sh check adapt

plan:
	@scripts/stage.sh plan

ifneq ($(value BUILD),0)
setup:
	@scripts/setup.sh

build: setup
	$(cargo) build --release --workspace --locked

gpu-bundle: build
	@scripts/gpu-bundle.sh
endif

install: build
	@scripts/install.sh prefix

dist: build
	@scripts/install.sh archive

# A job that asks for a GPU needs the CUDA libraries, though this machine may have none.
submit:
	@schedulers/slurm/submit.sh $(MAKE_COMMAND) --no-print-directory build

test: build
	$(cargo) test --release --workspace --locked
	$(test_python) && "$$python" -m pytest

lint: setup
	$(cargo) fmt --all --check
	rustfmt --edition 2024 --check crates/nets/src/layers/*.rs # a macro declares these, so cargo fmt misses them
	$(cargo) clippy --release --workspace --all-targets --locked -- --deny warnings
	$(test_python) && scripts/lint.sh "$$python"

bench: build
	@scripts/bench.sh

# Without Rust, the bundle that another machine built is used as it is.
test-gpu: $(if $(shell command -v cargo),gpu-bundle)
	@scripts/test-gpu.sh

test-slurm: build
	$(test_python) && schedulers/slurm/private.sh "$$python" -m pytest -m slurm

test-launchers: build
	snakemake=$$(scripts/python-env.sh snakemake schedulers/snakemake/requirements.txt) && \
	$(test_python) && SNAKEMAKE_PYTHON=$$snakemake "$$python" -m pytest -m launchers

help:
	@cat scripts/help.txt
