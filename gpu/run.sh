#!/usr/bin/env bash
# Tries every trainer on this machine's GPU, and writes gpu-report.md in the current folder, or the file named by $1.
# libtorch is that of $LIBTORCH, else that of the PyTorch that $PYTHON has, else the one it was built with.
# DEVICE=cpu runs the same checks without a GPU. Without DEVICE, a visible GPU is taken.
set -euo pipefail
python=${PYTHON:-python3}
bundle=$(cd "$(dirname "$0")" && pwd)

libtorch=${LIBTORCH:-$("$python" -c '
from importlib import metadata, util
if metadata.version("torch").startswith("2.11."):
    print(*util.find_spec("torch").submodule_search_locations)' 2>/dev/null || true)}
[[ -z $libtorch ]] || export LD_LIBRARY_PATH=${libtorch}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
"$python" -W ignore -m tarfile --extract "$bundle/programs.tar.xz" "$work"
AURICLE_CACHE=$bundle/cache "$python" -B "$work/gpu/report.py" "$bundle/demo" "${1:-gpu-report.md}"
