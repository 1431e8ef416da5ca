#!/usr/bin/env bash
# Gathers in target/gpu-bundle all that the checks of gpu/ need but libtorch, for a machine without Rust or a network.
set -euo pipefail
source "$(dirname "$0")/cache.sh"
cd "$ROOT"

readonly BUNDLE=target/gpu-bundle LIMIT_MIB=64
digest=$(sha256sum <gpu/requirements.txt | cut -c1-12)
readonly TREE=$BUNDLE/tree WHEELS=$AURICLE_CACHE/python/bundle-$digest

# The twins' small packages, which PyTorch's images lack, for each Python that such an image may have.
fetch_packages() {
  local version
  for version in 3.11 3.12; do
    pip_install "$PYTHON" --no-deps --only-binary :all: --python-version $version --target "$staging/wheels/$version" \
      --requirement gpu/requirements.txt
  done
  mkdir -p "${WHEELS%/*}"
  mv "$staging/wheels" "$WHEELS"
}
provide "$WHEELS" fetch_packages

rm -rf $BUNDLE
mkdir -p $TREE/{target/release,recipes}
for program in featurize train-{gan,vad,ppg,mimic}; do strip -o "$TREE/target/release/$program" "target/release/$program"; done
cp -r gpu bench $TREE
cp recipes/gpu.toml $TREE/recipes
cp -r "$WHEELS" $TREE/python
# The programs share most of their code, which a window as long as one of them finds.
tar --create --exclude __pycache__ --directory $TREE . | xz --lzma2=preset=2,dict=64MiB >$BUNDLE/programs.tar.xz
rm -r $TREE
cut_trunk $BUNDLE/cache
cp -r "$AURICLE_CACHE/lexicons" $BUNDLE/cache
cp -r demo LICENSE-* gpu/run.sh $BUNDLE

size_mib=$(du -sm --apparent-size $BUNDLE | cut -f1)
((size_mib < LIMIT_MIB)) || fail "$BUNDLE takes $size_mib MiB, and should stay under $LIMIT_MIB."
say "$BUNDLE takes $size_mib MiB. Copy it to a machine with PyTorch, and start its run.sh."
