#!/usr/bin/env bash
# The demo on PBS Pro: run this after `make build`. Its jobs start in the home directory, hence the full paths.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
bin=$root/target/release out=$root/artifacts settings=(--recipe "$root/recipes/demo.toml" --restart)

# PBS doesn't tell a task the array's size, so --shard does.
shards=$(qsub -N data -J 0-3 -l select=1:ncpus=2 -- \
  "$bin/featurize" --speech "$root/demo/speech" --noise "$root/demo/noise" --out "$out/data" --shard auto/4 "${settings[@]}")
data=$(qsub -N finish -W "depend=afterok:$shards" -- "$bin/featurize" --finish --out "$out/data")
# If --max-time ends the job, run this script again: finished stages do nothing, and the training resumes.
gan=$(qsub -N gan -W "depend=afterok:$data" -l select=1:ncpus=4,walltime=04:00:00 -- \
  "$bin/train-gan" --data "$out/data" --out "$out/gan" --max-time 230m "${settings[@]}")
qsub -N report -W "depend=afterok:$gan" -- \
  "$bin/evaluate" models --data "$out/data" --model "$out/gan" --out "$out/report" "${settings[@]}"
