#!/usr/bin/env bash
# Runs Cargo (or $CARGO) as a user would by hand after set-up, so that the two never rebuild each other's work: with
# the paths of .cargo/config.toml, and outside Make's job server.
set -euo pipefail
cd "$(dirname "$0")/.."
unset LIBTORCH AURICLE_CACHE MAKEFLAGS MFLAGS
CARGO_TARGET_DIR=target exec "${CARGO:-cargo}" "$@"
