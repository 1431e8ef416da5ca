#!/usr/bin/env bash
# The demo on LSF: run this in the repository after `make build`.
set -euo pipefail
bin=target/release settings=(--recipe recipes/demo.toml --restart)

# -ti ends a job whose predecessor failed.
submit() { bsub -ti -o auricle-%J.log "$@" | sed -n 's/^Job <\([0-9]*\)>.*/\1/p'; }

shards=$(submit -J 'data[1-4]' \
  $bin/featurize --speech demo/speech --noise demo/noise --out artifacts/data --shard auto/4 "${settings[@]}")
data=$(submit -J finish -w "done($shards)" $bin/featurize --finish --out artifacts/data)
# Five minutes before the limit, USR1 makes the trainer save and exit with 75, on which -Q requeues the job.
gan=$(submit -J gan -w "done($data)" -n 4 -R 'span[hosts=1]' -W 4:00 -wa USR1 -wt 5 -Q 75 \
  $bin/train-gan --data artifacts/data --out artifacts/gan "${settings[@]}")
submit -J report -w "done($gan)" \
  $bin/evaluate models --data artifacts/data --model artifacts/gan --out artifacts/report "${settings[@]}"
