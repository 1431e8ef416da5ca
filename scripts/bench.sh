#!/usr/bin/env bash
# `make bench`: runs bench/$BENCH.py on $CORPUS, with the packages of bench/requirements/$BENCH.txt.
set -euo pipefail
source "$(dirname "$0")/cache.sh"
cd "$ROOT"

if [[ -z ${BENCH:-} ]]; then
  echo "Each benchmark needs its own kind of corpus: make bench BENCH=NAME CORPUS=DIR [BENCH_FLAGS=--help]"
  for script in bench/*.py; do
    printf '  %-12s %s\n' "$(basename "$script" .py)" "$(sed -n '1 s/"""//gp' "$script")"
  done
  exit
fi
[[ -f bench/$BENCH.py ]] || fail "there is no bench/$BENCH.py: 'make bench' lists the benchmarks."

arguments=()
[[ -z ${CORPUS:-} ]] || arguments+=("$(as_path "$CORPUS")")
split_words arguments "${BENCH_FLAGS:-}"
python=$(scripts/python-env.sh "bench-$BENCH" "bench/requirements/$BENCH.txt")
exec "$python" "bench/$BENCH.py" "${arguments[@]}"
