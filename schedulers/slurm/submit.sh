#!/usr/bin/env bash
# submit.sh BUILD_COMMAND...: `make submit`. Builds, then submits a job for each stage, each waiting for its
# predecessors. Prints "STAGE JOB_ID" lines.
set -euo pipefail
source "$(dirname "$0")/../../scripts/pipeline.sh"

readonly SLURM_FOLDER=$ROOT/schedulers/slurm
RESOURCES=$(as_path "${RESOURCES:-$SLURM_FOLDER/resources.txt}")
declare -A resources job_ids

read_resources() {
  local name row lines _checked=() known=(all train data finish "${TRAINERS[@]}" "${ADAPTATION[@]}")
  [[ -f $RESOURCES ]] || fail "RESOURCES is '$RESOURCES', which is not a file."
  require "$PYTHON" "Python 3, or name yours with PYTHON=PATH"
  lines=$("$PYTHON" -c 'import sys; print(open(sys.argv[1], encoding="utf-8-sig").read())' "$RESOURCES" 2>/dev/null) ||
    fail "cannot read $RESOURCES as UTF-8 text."
  while read -r name row; do
    [[ -n $name ]] || continue
    contains "$name" "${known[@]}" || fail "$RESOURCES has a line for '$name', and the names are: ${known[*]}."
    split_words _checked "$row"
    resources[$name]+=" $row"
  done < <(sed -E 's/(^|\s)#.*//' <<<"$lines")
}

# options_of JOB: prints its sbatch options.
options_of() {
  set -- "${1##*/}"
  local shared='' own=${resources[$1]:-}
  if is_adapting; then
    # Its dataset is too small for an array, and its `gan` only copies what `tuned` has trained.
    case $1 in
      data | gan) own= ;;
      tuned) own="${resources[gan]:-} ${resources[tuned]:-}" ;;
    esac
    ! contains "$1" tuned vad || shared=${resources[train]:-}
  elif contains "$1" "${TRAINERS[@]}"; then
    shared=${resources[train]:-}
  fi
  printf '%s \n' "${resources[all]:-} $shared $own"
}

asks_for_gpu() { [[ $(options_of "$1") =~ [[:space:]](--gpus|-G|--ntasks-per-gpu|--(gres|tres-per-task)[=[:space:]][^[:space:]]*gpu) ]]; }
is_array() { [[ $(options_of "$1") =~ [[:space:]](--array|-a) ]]; }

# log_pattern JOB: SLURM reads % in this name as a pattern, unless the name has a backslash, which turns patterns off.
log_pattern() {
  local stem
  stem=$(realpath -- "$OUT/logs")/${1//\//-}
  if [[ $stem == *\\* ]]; then
    printf '%s.log\n' "${stem//\\/\\\\}"
  elif is_array "$1"; then
    printf '%s\n' "${stem//%/%%}-%A_%a.log"
  else
    printf '%s\n' "${stem//%/%%}-%j.log"
  fi
}

# submit JOB PREDECESSOR...: submits the array `command`.
submit() {
  local name=$1 before dependency='' options=() id
  for before in "${@:2}"; do dependency+=${job_ids[$before]:+:${job_ids[$before]}}; done
  [[ -z $dependency ]] || options+=("--dependency=afterok$dependency" --kill-on-invalid-dep=yes)
  split_words options "$(options_of "$name")"
  id=$(sbatch --parsable --job-name="auricle-$name" --export=ALL --output="$(log_pattern "$name")" \
    "${options[@]}" "$SLURM_FOLDER/job.sh" "${command[@]}") || {
    ((${#job_ids[@]} == 0)) || scancel "${job_ids[@]}"
    fail "SLURM refused the $name job, so none is left queued. Check its options in $RESOURCES."
  }
  job_ids[$name]=${id%%;*}
  echo "$name ${job_ids[$name]}"
}

# deferred_command STAGE: sets `command` to one that plans again when the job starts, by what the dataset really holds.
deferred_command() {
  local name
  command=(env)
  for name in "${PIPELINE_VARIABLES[@]}"; do
    # Beside RECIPES, RECIPE is only the first of them.
    [[ ! -v $name || ($name == RECIPE && -n ${RECIPES:-}) ]] || command+=("$name=${!name}")
  done
  # A job that was given a GPU must fail rather than train on the CPU.
  ! asks_for_gpu "$1" || command+=("DEVICE=${DEVICE:-cuda}")
  command+=(bash "$ROOT/scripts/stage.sh" run "$1")
}

require sbatch "SLURM's client, or run this on a login node"
resolve_inputs
check_variables
read_resources
for stage in "${planned[@]}" finish; do
  [[ $stage == data ]] || ! is_array "$stage" || fail "$RESOURCES makes $stage an array job, and only data can be one."
  ! asks_for_gpu "$stage" || export CUDA=${CUDA:-1}
done
env -u MAKEFLAGS "$@" >&2
plan_by_inputs
announce_plan
mkdir -p "$OUT/logs"

stage_command "${planned[0]}"
if is_array "${planned[0]}"; then
  command+=(--shard auto)
  submit data
  command=("${command[0]}" --finish --out "$OUT/data")
  submit finish data
else
  submit "${planned[0]}"
fi
runs_of data
held_out=("${runs[@]:1}")
for run in "${held_out[@]}"; do
  stage_command "$run"
  submit "$run"
done
for stage in "${planned[@]:1}"; do
  runs_of "$stage"
  for run in "${runs[@]}"; do
    describe "$run"
    # A trainer waits for those of its own recipe and seed, and the report for all.
    waited=()
    for name in "${earlier[@]}"; do
      if ! is_trainer "$name"; then
        waited+=("$name")
      elif is_trainer "$stage"; then
        waited+=("$variant$name")
      else
        waited+=("${variants[@]/%/$name}")
      fi
    done
    deferred_command "$run"
    submit "$run" "${waited[@]}" finish "${held_out[@]}"
  done
done
say "the jobs' logs go to $OUT/logs"
