#!/usr/bin/env bash
# variables.sh "NAME...": prints a sentence about the first of Make's command-line variables that nothing would read.
set -euo pipefail
source "$(dirname "$0")/pipeline.sh"

known=("${PIPELINE_VARIABLES[@]}" RESOURCES CACHE CUDA WER LIBTORCH BUILD CARGO PYTHON PREFIX DESTDIR ARCHIVE)
known+=(CORPUS BENCH BENCH_FLAGS BENCH_PYTHON)
# Make hands these on to the compilers, the downloads, the libraries and the scheduler.
readonly FOR_OTHERS='^((AURICLE|CARGO|CMAKE|CUDA|GLOO|HF|LD|LIBTORCH|MKL|NCCL|OMP|PIP|PYTEST|SBATCH|SLURM|XDG)_.*|RUST.*|(C|CXX|LD|MAKE)FLAGS|CC|CXX|CMAKE|PATH|SHELL|TMPDIR|.*_(proxy|PROXY))$'

# nearest NAME: the known name that the fewest edits make of it, if those are few.
nearest() {
  printf '%s\n' "${known[@]}" | NAME=${1^^} awk '
    function min(a, b) { return a < b ? a : b }
    {
      name = ENVIRON["NAME"]
      for (i = 0; i <= length(name); i++) for (j = 0; j <= length($0); j++)
        edits[i, j] = i * j == 0 ? i + j : min(min(edits[i - 1, j], edits[i, j - 1]) + 1,
          edits[i - 1, j - 1] + (substr(name, i, 1) != substr($0, j, 1)))
      count = edits[length(name), length($0)]
      if (NR == 1 || count < least) { least = count; best = $0 }
    }
    END { if (least <= (length(best) + 1) / 3) print best }'
}

read -ra given <<<"$1"
for name in "${given[@]}"; do
  if ! contains "$name" "${known[@]}" && [[ ! $name =~ $FOR_OTHERS ]]; then
    near=$(nearest "$name")
    echo "there is no variable $name${near:+; the nearest is $near}. 'make help' lists them all." \
      "One that is meant for another program goes before 'make'"
    break
  fi
done
