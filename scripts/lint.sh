#!/usr/bin/env bash
# lint.sh PYTHON: checks the Python and shell files with that environment's tools. Every check runs, whichever fail.
set -uo pipefail
cd "$(dirname "$0")/.." || exit
python=$1 status=0

# sources PATTERN: what Git tracks or would track, so that no output folder or user's environment is checked.
sources() { git ls-files --cached --others --exclude-standard -- "$@"; }

"$python" -m ruff check || status=1
"$python" -m ruff format --check || status=1
# A folder at a time, because scripts in different folders may share a name.
while read -r folder; do
  "$python" -m mypy --no-error-summary "$folder"/*.py || status=1
done < <(sources '*.py' ':!tests/outside' | xargs dirname | sort -u)
sources '*.sh' .ci/run | xargs "${python%/*}/shellcheck" --external-sources --source-path=SCRIPTDIR || status=1
exit $status
