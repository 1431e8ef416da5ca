#!/usr/bin/env bash
# Runs the GPU bundle with the libtorch that set-up chose, where this machine has it.
set -euo pipefail
source "$(dirname "$0")/cache.sh"

readonly RUN=$ROOT/target/gpu-bundle/run.sh
[[ -x $RUN ]] || fail "$RUN is missing: run 'make gpu-bundle' on a machine with Rust."
libtorch=${LIBTORCH:-$(remembered LIBTORCH)}
[[ ! -d $libtorch ]] || export LIBTORCH=$libtorch
exec "$RUN" "$ROOT/target/gpu-report.md"
