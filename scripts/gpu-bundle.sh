#!/usr/bin/env bash
# Gathers in target/gpu-bundle all that the GPU tests need but libtorch, for a machine without Rust or a network.
set -euo pipefail
source "$(dirname "$0")/cache.sh"
cd "$ROOT"

readonly BUNDLE=target/gpu-bundle LIMIT_MIB=64

device_tests=$(scripts/cargo.sh test --release --workspace --locked --test device --no-run --message-format=json-render-diagnostics |
  sed -n 's|.*"executable":"\([^"]*/deps/device-[^"]*\)".*|\1|p')
[[ -x $device_tests ]] || fail "Cargo named no device test program."

rm -rf $BUNDLE
mkdir -p $BUNDLE/{bin,recipes}
strip -o $BUNDLE/bin/device-tests "$device_tests"
for program in featurize train-gan; do strip -o $BUNDLE/bin/$program target/release/$program; done
# Packed, they take a third of the room.
tar --create --gzip --remove-files --file $BUNDLE/programs.tar.gz --directory $BUNDLE bin
cut_trunk $BUNDLE/cache
cp -r demo LICENSE-* $BUNDLE
cp recipes/demo.toml $BUNDLE/recipes
cp scripts/gpu-tests.sh $BUNDLE/run.sh

size_mib=$(du -sm --apparent-size $BUNDLE | cut -f1)
((size_mib < LIMIT_MIB)) || fail "$BUNDLE takes $size_mib MiB, and should stay under $LIMIT_MIB."
say "$BUNDLE takes $size_mib MiB. Copy it to a machine with PyTorch, and start its run.sh."
