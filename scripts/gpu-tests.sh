#!/usr/bin/env bash
# The GPU bundle's run.sh: the device tests, then a short training. Without a GPU they report "ignored" and "skipped".
# libtorch is that of $LIBTORCH, else that of the PyTorch that $PYTHON has, else the one it was built with.
# DEVICE=cpu trains without a GPU, to try the bundle itself.
set -euo pipefail

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

libtorch=${LIBTORCH:-$("${PYTHON:-python3}" -c '
from importlib import metadata, util
if metadata.version("torch").startswith("2.11."):
    print(*util.find_spec("torch").submodule_search_locations)' 2>/dev/null || true)}
[[ -z $libtorch ]] || export LD_LIBRARY_PATH=${libtorch}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

bundle=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
tar --extract --file "$bundle/programs.tar.gz" --directory "$work"
export AURICLE_CACHE=$bundle/cache PATH=$work/bin:$PATH

loaded=$(ldd "$work/bin/train-gan" | sed -n 's|.*libtorch_cpu.so => \(/.*\)/libtorch_cpu.so.*|\1|p')
[[ -n $loaded ]] || fail "no libtorch 2.11 was found: set PYTHON to a Python with that PyTorch, or LIBTORCH to its folder."
echo "libtorch: $loaded"

found=$(train-gan --check-device) || fail "train-gan --check-device, which found:"$'\n'"$found"
echo "$found"
if [[ -e $loaded/libtorch_cuda.so && $(ldd "$loaded/libtorch_cuda.so") != *"not found"* ]]; then
  [[ $found == "CUDA back end: registered"* ]] || fail "the CUDA libraries are installed, but the back end did not register."
fi

gpu_tests=()
[[ $found != *"would run on cuda"* ]] || gpu_tests=(--include-ignored)
(cd "$bundle" && device-tests "${gpu_tests[@]}")

device=${DEVICE:-cuda}
if ! train-gan --check-device --device "$device" &>/dev/null; then
  [[ -z ${DEVICE:-} ]] || fail "the device $DEVICE is not usable."
  echo "training on a GPU: skipped"
  exit 0
fi

featurize --speech "$bundle/demo/speech" --noise "$bundle/demo/noise" --recipe "$bundle/recipes/demo.toml" --out "$work/data"

# train STEPS FLAGS...: continues one run, whose phases are short enough that each call has both.
train() {
  train-gan --data "$work/data" --out "$work/gan" --recipe "$bundle/recipes/demo.toml" \
    --set phases.regression_steps=2 --set phases.gan_steps=2 --steps "$@"
}
train 20 --device "$device"
train 24 --device cpu
train 28 --device "$device"
if [[ $device == cuda ]] && (($(nvidia-smi -L | grep -c ^GPU) > 1)); then
  train 32 --device cuda --workers gpus
else
  echo "training on several GPUs: skipped"
fi
echo "training on $device, and moving its checkpoint to the CPU and back: ok"
