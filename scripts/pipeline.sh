# shellcheck shell=bash
# Sourced by whatever runs the pipeline: turns stages.txt and Make's variables into each stage's command.
# Users' text travels only in variables and arrays, so no shell ever parses it.

source "$(dirname "${BASH_SOURCE[0]}")/cache.sh"

readonly INPUTS=(SPEECH NOISE CLEAN NOISY TEXT RTTM CTM) BINARIES=$ROOT/target/release
declare -a trainers=() planned=() skipped=()
declare -A family needs after program

read_stages() {
  local stage row
  while read -r stage row; do
    [[ -n $stage && $stage != \#* ]] || continue
    trainers+=("$stage")
    read -r "family[$stage]" "needs[$stage]" "after[$stage]" "program[$stage]" <<<"$row"
    [[ ${needs[$stage]} != - ]] || needs[$stage]=
    [[ ${after[$stage]} != - ]] || after[$stage]=
  done <"$ROOT/scripts/stages.txt"
}

# contains WORD LIST...
contains() { [[ " ${*:2} " == *" $1 "* ]]; }

# links STAGE: each FLAG=STAGE that it takes with these inputs.
links() {
  local link input
  for link in ${after[$1]//,/ }; do
    input=${link#*|}
    [[ $link == *\|* && -n ${!input:-} ]] || echo "${link%|*}"
  done
}

# predecessors STAGE: the stages that must end before it starts.
predecessors() {
  local link
  case $1 in
    data) ;;
    report) echo data "${trainers[@]}" ;;
    *)
      echo data
      for link in $(links "$1"); do echo "${link#*=}"; done
      ;;
  esac
}

resolve_inputs() {
  local name demo=$ROOT/demo
  for name in "${INPUTS[@]}" RECIPE OUT; do
    [[ -n ${!name:-} ]] || continue
    printf -v "$name" %s "$(as_path "${!name}")"
    [[ $name == OUT || -e ${!name} ]] || fail "$name is '${!name}', which does not exist."
  done
  OUT=${OUT:-artifacts}
  if [[ -n ${CLEAN:-}${NOISY:-} ]]; then
    [[ -n ${CLEAN:-} && -n ${NOISY:-} && -z ${SPEECH:-} ]] || fail "give either SPEECH and NOISE, or CLEAN and NOISY."
    return
  fi
  : "${SPEECH:=$demo/speech}"
  [[ $SPEECH -ef $demo/speech ]] || return 0
  : "${NOISE:=$demo/noise}" "${TEXT=$demo/text}"
  [[ ! $NOISE -ef $demo/noise ]] || : "${RECIPE=$ROOT/recipes/demo.toml}"
}

# Whether the speech brings its own transcripts. Plans are made before the build, so this goes by the look of the
# source, and featurize does the real reading.
speech_has_text() {
  local source=${SPEECH:-$CLEAN} file
  if [[ -d $source ]]; then
    [[ ! -f $source/text ]] || return 0
    while IFS= read -rd '' file; do
      [[ ${file,,} != *.trans.txt ]] || return 0
      set -- "${file%.*}".*
      (($# < 2)) || return 0
    done < <(find -L "$source" -iname '*.txt' ! -name '.*' -print0 2>/dev/null)
    return 1
  fi
  # A header, or the first records of JSON. Dropping zero bytes lets UTF-16 match too.
  grep -Eqai '(^|[",;|[:space:]])(text|transcript|transcription|sentence|wrd|words)([",;|[:space:]]|$)' \
    < <(gzip -cdf -- "$source" 2>/dev/null | head -n 20 | head -c 65536 | tr -d '\0')
}

# obstacle STAGE: prints why it cannot run, if it cannot.
obstacle() {
  local choices name stage
  for choices in ${needs[$1]//,/ }; do
    for name in ${choices//|/ }; do [[ -z ${!name:-} ]] || continue 2; done
    [[ \|$choices\| != *\|TEXT\|* ]] || ! speech_has_text || continue
    echo "it needs ${choices//|/ or }"
    return
  done
  for stage in $(predecessors "$1"); do
    contains "$stage" "${planned[@]}" || echo "it needs the $stage stage"
  done | head -n 1
}

# Fills `planned` with the stages to run, in order, and `skipped` with a "family: reason" for each that cannot.
plan_stages() {
  local chosen=() wanted=() name index stage reason
  resolve_inputs
  IFS=$' \t,' read -ra chosen <<<"${STAGES:-${family[*]}}"
  for name in "${chosen[@]}"; do
    contains "$name" "${family[@]}" ||
      fail "STAGES has '$name', and the families are: $(printf '%s\n' "${family[@]}" | sort -u | xargs)."
  done
  # Backwards, so that a chosen stage brings along the ones that it starts from.
  for ((index = ${#trainers[@]} - 1; index >= 0; index--)); do
    stage=${trainers[index]}
    contains "${family[$stage]}" "${chosen[@]}" || contains "$stage" "${wanted[@]}" || continue
    split_words wanted "$stage $(predecessors "$stage")"
  done
  planned=(data)
  for stage in "${trainers[@]}"; do
    contains "$stage" "${wanted[@]}" || continue
    reason=$(obstacle "$stage")
    if [[ -z $reason ]]; then
      planned+=("$stage")
    elif ! contains "${family[$stage]}:" "${skipped[@]}"; then
      skipped+=("${family[$stage]}: $reason")
    fi
  done
  planned+=(report)
}

# Says what will run, before any slow work, and fails if that is nothing or a stage's flags can't be read.
announce_plan() {
  local reason stage
  for stage in "${planned[@]}"; do stage_command "$stage"; done
  for reason in "${skipped[@]}"; do say "skipping $reason."; done
  ((${#planned[@]} > 2)) || fail "nothing can be trained on these inputs."
  say "stages ${planned[*]}, from ${SPEECH:-$NOISY} with ${RECIPE:-the default settings}, into $OUT"
}

# stage_command STAGE: sets the array `command`.
stage_command() {
  local name link flags=${1^^}_FLAGS
  case $1 in
    data)
      command=(featurize)
      for name in "${INPUTS[@]}"; do [[ -z ${!name:-} ]] || command+=("--${name,,}" "${!name}"); done
      ;;
    report)
      command=(evaluate models --data "$OUT/data")
      for name in "${trainers[@]}"; do ! contains "$name" "${planned[@]}" || command+=(--model "$OUT/$name"); done
      for name in "${skipped[@]}"; do command+=(--skipped "$name"); done
      ;;
    *)
      read -ra command <<<"${program[$1]}"
      command+=(--data "$OUT/data")
      for link in $(links "$1"); do command+=("--${link%=*}" "$OUT/${link#*=}"); done
      [[ -z ${DEVICE:-} ]] || command+=(--device "$DEVICE")
      split_words command "${TRAIN_FLAGS:-}"
      ;;
  esac
  command[0]=$BINARIES/${command[0]}
  command+=(--out "$OUT/$1" --restart)
  [[ -z ${RECIPE:-} ]] || command+=(--recipe "$RECIPE")
  split_words command "${!flags:-}"
}

read_stages
