#!/usr/bin/env bash
# The demo on Grid Engine: run this in the repository after `make build`. `smp` is your site's parallel environment.
set -euo pipefail
bin=$PWD/target/release settings=(--recipe recipes/demo.toml --restart)

# A held job starts even if its predecessor failed; it then finds no manifest, and says so.
submit() { qsub -terse -cwd -b y -shell n "$@" | cut -d. -f1; }

shards=$(submit -N data -t 1-4 \
  "$bin/featurize" --speech demo/speech --noise demo/noise --out artifacts/data --shard auto "${settings[@]}")
data=$(submit -N finish -hold_jid "$shards" "$bin/featurize" --finish --out artifacts/data)
# The soft limit sends USR1, on which the trainer saves. Run this script again to resume.
gan=$(submit -N gan -hold_jid "$data" -pe smp 4 -l s_rt=3:55:00,h_rt=4:00:00 \
  "$bin/train-gan" --data artifacts/data --out artifacts/gan "${settings[@]}")
submit -N report -hold_jid "$gan" \
  "$bin/evaluate" models --data artifacts/data --model artifacts/gan --out artifacts/report "${settings[@]}"
