# shellcheck shell=bash
# Sourced by the other scripts: where the repository and the download cache are, and how to write to the cache safely.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
CARGO_CONFIG=$ROOT/.cargo/config.toml
PYTHON=${PYTHON:-python3}

# In a subshell, so that a closed log ends nothing else.
log() { (printf '%s\n' "$*" >&2) || :; }
say() { log "auricle: $*"; }

fail() {
  say "$*"
  exit 2
}

# require PROGRAM WHAT_TO_INSTALL
require() { command -v -- "$1" >/dev/null || fail "$1 is missing: install $2."; }

# as_path TEXT: prints a path that no program takes for a flag. Some shells leave the ~ in `make OUT=~/x` alone.
as_path() {
  case $1 in
    \~/*) printf '%s\n' "$HOME/${1:2}" ;;
    -*) printf '%s\n' "./$1" ;;
    *) printf '%s\n' "$1" ;;
  esac
}

# split_words ARRAY TEXT: appends TEXT's words to ARRAY. Quotes group words as in a shell, but nothing is expanded or run.
# A backslash stays, as a regular expression needs it to, unless it stands unquoted before a quote or a space.
split_words() {
  # Bytes, so that a path in any encoding matches.
  local LC_ALL=C
  local -n into=$1
  local rest=$2 word space=$'^[ \t\r\n]+' piece=$'^(\'([^\']*)\'|"([^"]*)"|\\\\([ \'"])|([^ \t\r\n\'"]))'
  while [[ -n $rest ]]; do
    if [[ $rest =~ $space ]]; then
      rest=${rest:${#BASH_REMATCH[0]}}
      continue
    fi
    [[ $rest =~ $piece ]] || fail "a quote is left open in: $2"
    word=
    while [[ $rest =~ $piece ]]; do
      word+=${BASH_REMATCH[2]}${BASH_REMATCH[3]}${BASH_REMATCH[4]}${BASH_REMATCH[5]}
      rest=${rest:${#BASH_REMATCH[0]}}
    done
    into+=("$word")
  done
}

# remembered KEY: the value that set-up last gave Cargo, if any.
remembered() {
  [[ ! -f $CARGO_CONFIG ]] || sed -n "/^$1 = \"/ { s/^[^\"]*\"//; s/\"\$//; s/\\\\\\(.\\)/\\1/g; p; }" "$CARGO_CONFIG"
}

AURICLE_CACHE=${CACHE:-${AURICLE_CACHE:-$(remembered AURICLE_CACHE)}}
AURICLE_CACHE=$(realpath -ms -- "$(as_path "${AURICLE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/auricle}")")
export AURICLE_CACHE

# Takes the cache's lock until this shell ends, and makes $staging: a scratch folder on the cache's file system, from
# which finished downloads are renamed into place. Call it only with something to fetch, so that a full cache may be read-only.
lock_cache() {
  [[ -z ${staging:-} ]] || return 0
  { mkdir -p "$AURICLE_CACHE" && exec 9>>"$AURICLE_CACHE/.lock"; } ||
    fail "cannot write to the cache $AURICLE_CACHE: choose another with CACHE=DIR."
  local status=0
  flock --nonblock 9 2>/dev/null || status=$?
  if ((status == 1)); then
    say "waiting for another set-up that is filling $AURICLE_CACHE"
    flock 9 && status=0
  fi
  if ((status == 0)); then
    rm -rf "$AURICLE_CACHE"/.staging.*
  else
    say "warning: cannot lock $AURICLE_CACHE, so run one set-up at a time."
  fi
  staging=$(mktemp -d "$AURICLE_CACHE/.staging.XXXXXX")
  trap 'rm -rf "$staging"' EXIT
}

# provide FILE COMMAND...: runs COMMAND under the lock unless FILE, which COMMAND makes last, exists.
provide() {
  [[ ! -e $1 ]] || return 0
  lock_cache
  [[ -e $1 ]] || "${@:2}"
}

# cut_trunk FOLDER: makes FOLDER a cache that has only those layers of the discriminator's trunk that are used.
cut_trunk() {
  local file=models/openai/whisper-tiny/model.safetensors
  [[ -f $AURICLE_CACHE/$file ]] || fail "$AURICLE_CACHE/$file is missing: run 'make setup'."
  mkdir -p "$1/${file%/*}"
  "$PYTHON" "$ROOT/scripts/cut_weights.py" "$AURICLE_CACHE/$file" "$1/$file" model.encoder.conv
}

# pip_install PYTHON ARGUMENTS...: unpacks beside the cache, since /tmp is often too small for these wheels.
pip_install() {
  require "$1" "Python 3 with pip (Debian: python3-pip), or name yours with PYTHON=PATH"
  "$1" -m pip --version >/dev/null 2>&1 || fail "pip is missing: install it for $1 (Debian: python3-pip)."
  TMPDIR=$staging PIP_ROOT_USER_ACTION=ignore PIP_REQUIRE_VIRTUALENV=0 PIP_USER=0 \
    "$1" -m pip install --quiet --no-cache-dir --no-compile --disable-pip-version-check --no-warn-conflicts "${@:2}" >&2 ||
    fail "pip could not fetch what set-up needs (see above). Check the network and the space in $AURICLE_CACHE, and run make again."
}
