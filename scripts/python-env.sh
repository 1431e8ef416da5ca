#!/usr/bin/env bash
# python-env.sh NAME REQUIREMENTS_FILE...: prints the Python of a virtual environment in the cache that holds those packages.
set -euo pipefail
source "$(dirname "$0")/cache.sh"

require "$PYTHON" "Python 3.11 or later, or name yours with PYTHON=PATH"
# A folder for each Python and set of requirements, so that checkouts and machines which share a cache don't clash.
digest=$({ "$PYTHON" -c 'import sys; print(sys.version, sys.base_prefix)' && cat "${@:2}"; } | sha256sum | cut -c1-12)
environment=$AURICLE_CACHE/python/$1-$digest

install_packages() {
  local file options=()
  for file; do options+=(--requirement "$file"); done
  "$PYTHON" -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
    fail "the Python tools need Python 3.11 or later: install it, and name it with PYTHON=PATH."
  say "installing Python packages into $environment"
  "$PYTHON" -m venv --clear "$environment" >/dev/null || fail "Python's venv is missing: install it (Debian: python3-venv)."
  pip_install "$environment/bin/python" "${options[@]}"
  touch "$environment/.complete"
}

provide "$environment/.complete" install_packages "${@:2}"
printf '%s\n' "$environment/bin/python"
