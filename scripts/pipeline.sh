# shellcheck shell=bash
# Sourced by whatever runs the pipeline: turns stages.sh and Make's variables into each stage's command.
# Users' text travels only in variables and arrays, so no shell ever parses it.

source "$(dirname "${BASH_SOURCE[0]}")/cache.sh"
source "$(dirname "${BASH_SOURCE[0]}")/stages.sh"
source "$(dirname "${BASH_SOURCE[0]}")/adaptation.sh"
source "$(dirname "${BASH_SOURCE[0]}")/runs.sh"

readonly INPUTS=(SPEECH NOISE ROOMS CLEAN NOISY TEXT RTTM CTM) BINARIES=$ROOT/target/release
readonly HELD_OUT=({VALID,TEST}_{CLEAN,NOISY,TEXT,RTTM} TEST_AUDIO)
flag_variables=("${TRAINERS[@]^^}" DATA TRAIN REPORT HARVEST VAD_DATA REMIXED DELIVER)
# shellcheck disable=SC2034
readonly PIPELINE_VARIABLES=("${INPUTS[@]}" "${HELD_OUT[@]}" RECORDINGS CRITIC RECIPE RECIPES SEEDS OUT STAGES DEVICE "${flag_variables[@]/%/_FLAGS}")
declare -a planned=() skipped=() holds=()

# With this, the first stage refuses a section of the recipe that no stage would read.
export AURICLE_SECTIONS="featurize ${TRAINERS[*]} evaluate"

# contains WORD LIST...
contains() { [[ " ${*:2} " == *" $1 "* ]]; }

# The words of stages.sh.
data_holds() { contains "$1" "${holds[@]}"; }
needs() { data_holds "$1" || obstacle=${obstacle:-it needs $2}; }
after() {
  earlier+=("$1")
  command+=("$2" "${OUT:-}/$variant$1")
}

is_adapting() { [[ -n ${RECORDINGS:-} ]]; }

# describe RUN: sets its `family`, the start of its `command`, the `earlier` stages that it waits for, its `recipe`, the
# variable with its `flags`, and any `obstacle`.
describe() {
  local stage=${1##*/} name
  variant=${1%"$stage"} family='' obstacle='' earlier=(data) recipe=${RECIPE:-} flags=${stage^^}_FLAGS
  if is_adapting; then
    describe_adaptation "$1"
    return
  fi
  case $stage in
    data)
      earlier=() command=(featurize)
      for name in "${INPUTS[@]}"; do [[ -z ${!name:-} ]] || command+=("--${name,,}" "${!name}"); done
      [[ -z ${VALID_CLEAN:-} ]] || command+=(--set valid_share=0)
      [[ -z ${TEST_CLEAN:-} ]] || command+=(--set test_share=0)
      ;;
    valid_data | test_data) describe_held_out "${stage%_data}" ;;
    report) describe_report ;;
    *)
      describe_trainer "$stage"
      command+=(--data "${OUT:-}/data")
      [[ -z ${VALID_CLEAN:-} ]] || command+=(--valid-data "$OUT/valid_data")
      if [[ -n $variant ]]; then
        recipe=${recipe_of[$variant]:-$recipe}
        [[ -z ${seed_of[$variant]} ]] || command+=(--seed "${seed_of[$variant]}")
      fi
      ;;
  esac
}

# describe_held_out SPLIT
describe_held_out() {
  local input name
  earlier=() flags=DATA_FLAGS command=(featurize --split "$1")
  for input in CLEAN NOISY TEXT RTTM; do
    name=${1^^}_$input
    # With TEST_AUDIO, the RTTM file is for that.
    [[ -z ${!name:-} || ($name == TEST_RTTM && -n ${TEST_AUDIO:-}) ]] || command+=("--${input,,}" "${!name}")
  done
}

describe_report() {
  local name run runs
  earlier+=("${TRAINERS[@]}") command=(evaluate models --data "${OUT:-}/${TEST_CLEAN:+test_}data")
  [[ -z ${TEST_AUDIO:-} ]] || command+=(--vad-audio "$TEST_AUDIO" --vad-rttm "$TEST_RTTM")
  for name in "${TRAINERS[@]}"; do
    contains "$name" "${planned[@]}" || continue
    runs_of "$name"
    for run in "${runs[@]}"; do command+=(--model "${variants[0]:+$(system_of "$run")=}$OUT/$run"); done
  done
  for name in "${skipped[@]}"; do command+=(--skipped "$name"); done
}

# stage_command RUN: sets the array `command`.
stage_command() {
  describe "$1"
  command[0]=$BINARIES/${command[0]}
  if [[ -n $family ]]; then
    [[ -z ${DEVICE:-} ]] || command+=(--device "$DEVICE")
    split_words command "${TRAIN_FLAGS:-}"
  fi
  command+=(--out "$OUT/$1" --restart)
  [[ -z $recipe ]] || command+=(--recipe "$recipe")
  split_words command "${!flags:-}"
}

command_text() { printf '%q ' "${command[@]#"$ROOT/"}"; }

require_built() { [[ -x $1 ]] || fail "$1 is missing: run 'make build'."; }

resolve_critic() {
  local cached=$AURICLE_CACHE/models/openai/whisper-tiny
  [[ ${CRITIC:-} != whisper ]] || CRITIC=$cached
  # Set-up has yet to run when the variables are checked.
  [[ -n ${CRITIC:-} && $CRITIC != "$cached" ]] || return 0
  CRITIC=$(as_path "$CRITIC")
  [[ -d $CRITIC ]] || fail "CRITIC is '$CRITIC', and must be 'whisper' or a model's folder."
}

check_held_out() {
  local pair name needed
  for pair in {VALID,TEST}_{CLEAN:NOISY,NOISY:CLEAN,TEXT:CLEAN} VALID_RTTM:CLEAN TEST_AUDIO:RTTM; do
    name=${pair%:*} needed=${pair%%_*}_${pair#*:}
    [[ -z ${!name:-} || -n ${!needed:-} ]] || fail "$name needs $needed."
  done
  [[ -z ${TEST_RTTM:-} || -n ${TEST_AUDIO:-}${TEST_CLEAN:-} ]] || fail "TEST_RTTM needs TEST_AUDIO, or TEST_CLEAN and TEST_NOISY."
}

resolve_inputs() {
  local name demo=$ROOT/demo
  for name in "${INPUTS[@]}" "${HELD_OUT[@]}" RECORDINGS RECIPE OUT; do
    [[ -n ${!name:-} ]] || continue
    printf -v "$name" %s "$(as_path "${!name}")"
    [[ $name == OUT || -e ${!name} ]] || fail "$name is '${!name}', which does not exist."
  done
  OUT=${OUT:-artifacts}
  resolve_critic
  if is_adapting; then
    for name in CLEAN NOISY TEXT RTTM CTM CRITIC STAGES RECIPES SEEDS "${HELD_OUT[@]}"; do
      [[ -z ${!name:-} ]] || fail "$name has no use beside RECORDINGS."
    done
    return
  fi
  check_held_out
  resolve_experiment
  if [[ -n ${CLEAN:-}${NOISY:-} ]]; then
    [[ -n ${CLEAN:-} && -n ${NOISY:-} && -z ${SPEECH:-} ]] || fail "give either SPEECH and NOISE, or CLEAN and NOISY."
    return
  fi
  : "${SPEECH:=$demo/speech}"
  [[ $SPEECH -ef $demo/speech ]] || return 0
  : "${NOISE:=$demo/noise}" "${TEXT=$demo/text}"
  [[ ! $NOISE -ef $demo/noise ]] || : "${RECIPE=$ROOT/recipes/demo.toml}"
}

# ask_featurize ARGUMENTS...: sets `holds`.
ask_featurize() {
  local words
  require_built "$BINARIES/featurize"
  words=$("$BINARIES/featurize" "$@" --holds) || exit
  mapfile -t holds <<<"$words"
}

# Plans by what the inputs list, before there is a dataset.
plan_by_inputs() {
  check_recipes_agree
  stage_command data
  is_adapting || ask_featurize "${command[@]:1}"
  plan_stages
}

plan_by_dataset() {
  is_adapting || ask_featurize --out "$OUT/data"
  plan_stages
}

# Fails before any slow work, the build included, if the variables are wrong or could train nothing at best.
check_variables() {
  local stage
  holds=(transcripts)
  [[ -z ${NOISE:-}${NOISY:-} ]] || holds+=(noise)
  [[ -z ${CTM:-} ]] || holds+=(ctm)
  plan_stages
  for stage in "${planned[@]}"; do stage_command "$stage"; done
  ((${#planned[@]} > 2)) || announce_plan
}

# Fills `planned` with the stages to run, in order, and `skipped` with a "family: reason" for each that cannot.
plan_stages() {
  local chosen=() families=() wanted=() name index stage
  if is_adapting; then
    planned=("${ADAPTATION[@]}")
    return
  fi
  IFS=$' \t,' read -ra chosen <<<"${STAGES:-}"
  # Backwards, so that a chosen stage brings along the ones that it starts from.
  for ((index = ${#TRAINERS[@]} - 1; index >= 0; index--)); do
    stage=${TRAINERS[index]}
    describe "$stage"
    [[ -n $family ]] || continue
    contains "$family" "${families[@]}" || families=("$family" "${families[@]}")
    if contains "$family" "${chosen[@]:-$family}" || contains "$stage" "${wanted[@]}"; then
      wanted+=("$stage" "${earlier[@]}")
    fi
  done
  for name in "${chosen[@]}"; do
    contains "$name" "${families[@]}" || fail "STAGES has '$name', and the families are: ${families[*]}."
  done
  planned=(data) skipped=()
  for stage in "${TRAINERS[@]}"; do
    contains "$stage" "${wanted[@]}" || continue
    describe "$stage"
    for name in "${earlier[@]}"; do
      contains "$name" "${planned[@]}" || obstacle=${obstacle:-it needs the $name stage}
    done
    if [[ -z $obstacle ]]; then
      planned+=("$stage")
    elif ! contains "$family:" "${skipped[@]}"; then
      skipped+=("$family: $obstacle")
    fi
  done
  planned+=(report)
}

# Says what will run, and fails if that trains nothing.
announce_plan() {
  local reason
  for reason in "${skipped[@]}"; do say "skipping $reason."; done
  ((${#planned[@]} > 2)) || fail "nothing can be trained on these inputs."
  say "stages ${planned[*]}, from ${RECORDINGS:-${SPEECH:-$NOISY}} with ${RECIPES:-${RECIPE:-the default settings}}, into $OUT"
}
