#!/usr/bin/env bash
# `make bench`: runs bench/$BENCH.py on $CORPUS, with the packages of bench/requirements/$BENCH.txt. $BENCH_PYTHON names
# a Python that already has them.
set -euo pipefail
source "$(dirname "$0")/cache.sh"
cd "$ROOT"

name=${BENCH:-speed}
if [[ ! -f bench/$name.py ]]; then
  for script in bench/*.py; do
    printf '  %-12s %s\n' "$(basename "$script" .py)" "$(sed -n '1 s/"""//gp' "$script")" >&2
  done
  fail "BENCH is '$name', and must be one of the above."
fi

arguments=()
[[ -z ${CORPUS:-} ]] || arguments+=("$(as_path "$CORPUS")")
split_words arguments "${BENCH_FLAGS:-}"
python=${BENCH_PYTHON:-$(scripts/python-env.sh "bench-$name" "bench/requirements/$name.txt")}
require "$python" "it, or leave BENCH_PYTHON out"
exec "$python" "bench/$name.py" "${arguments[@]}"
