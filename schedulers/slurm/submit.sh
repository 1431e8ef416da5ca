#!/usr/bin/env bash
# submit.sh BUILD_COMMAND...: `make submit`. Builds, then submits a job for each stage, each waiting for its
# predecessors. Prints "STAGE JOB_ID" lines.
set -euo pipefail
source "$(dirname "$0")/../../scripts/pipeline.sh"

readonly SLURM_FOLDER=$ROOT/schedulers/slurm
RESOURCES=$(as_path "${RESOURCES:-$SLURM_FOLDER/resources.txt}")
declare -A resources job_ids

read_resources() {
  local name row known=(all train data finish "${trainers[@]}" report)
  [[ -f $RESOURCES ]] || fail "RESOURCES is '$RESOURCES', which is not a file."
  while read -r name row; do
    [[ -n $name ]] || continue
    contains "$name" "${known[@]}" || fail "$RESOURCES has a line for '$name', and the names are: ${known[*]}."
    check_quotes "$row"
    resources[$name]+=" $row"
  done < <(sed -E '1s/^\xEF\xBB\xBF//; s/\r$//; s/(^|\s)#.*//' "$RESOURCES" && echo)
}

# options_of JOB: prints its sbatch options.
options_of() {
  local shared=
  ! contains "$1" "${trainers[@]}" || shared=${resources[train]:-}
  printf '%s \n' "${resources[all]:-} $shared ${resources[$1]:-}"
}

asks_for_gpu() { [[ $(options_of "$1") =~ [[:space:]](--gpus|-G|--gres[=[:space:]][^[:space:]]*gpu) ]]; }
is_array() { [[ $(options_of "$1") =~ [[:space:]](--array|-a) ]]; }

# log_pattern JOB: SLURM reads % in this name as a pattern, unless the name has a backslash, which turns patterns off.
log_pattern() {
  local stem
  stem=$(realpath -- "$OUT/logs")/$1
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
  local name=$1 earlier dependency='' options=() id
  for earlier in "${@:2}"; do dependency+=${job_ids[$earlier]:+:${job_ids[$earlier]}}; done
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

require sbatch "SLURM's client, or run this on a login node"
plan_stages
read_resources
announce_plan
for stage in "${planned[@]}" finish; do
  [[ $stage == data ]] || ! is_array "$stage" || fail "$RESOURCES makes $stage an array job, and only data can be one."
  ! asks_for_gpu "$stage" || export CUDA=${CUDA:-1}
done
env -u MAKEFLAGS "$@" >&2
mkdir -p "$OUT/logs"

for stage in "${planned[@]}"; do
  # A job that was given a GPU must fail rather than train on the CPU.
  device=${DEVICE:-}
  ! asks_for_gpu "$stage" || device=${device:-cuda}
  DEVICE=$device stage_command "$stage"
  if is_array "$stage"; then
    command+=(--shard auto)
    submit data
    command=("${command[0]}" --finish --out "$OUT/data")
    submit finish data
  else
    mapfile -t earlier < <(predecessors "$stage" | xargs -rn1)
    submit "$stage" "${earlier[@]}" finish
  fi
done
say "the jobs' logs go to $OUT/logs"
