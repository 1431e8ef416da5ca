#!/usr/bin/env bash
# The pipeline as the Makefile and SLURM's jobs see it.
#   stage.sh rules      prints a STAGE:PREDECESSOR rule for each link
#   stage.sh check GOAL checks Make's variables for all or adapt; it needs no build
#   stage.sh plan       says what would run on the inputs
#   stage.sh announce   says what will run on the finished dataset
#   stage.sh adapt      shows the stages of adapting, one after another
#   stage.sh show STAGE does the stage's runs under headings, if it is planned, with their output in logs
#   stage.sh run RUN    becomes that run's program, if it is planned; the program itself knows whether it is up to date
#   stage.sh conclude   says what was made, and what to do next
set -euo pipefail
source "$(dirname "$0")/pipeline.sh"
source "$(dirname "$0")/show.sh"

# The datasets come before the plan, which goes by what they hold.
is_planned() {
  if ! is_adapting && [[ $1 == *data ]]; then return; fi
  plan_by_dataset
  contains "$1" "${planned[@]}"
}

show_stage() {
  local stage run runs all=() place
  is_planned "$1" || return 0
  [[ $1 != data ]] || check_recipes_agree
  for stage in "${planned[@]:-data}"; do
    runs_of "$stage"
    all+=("${runs[@]}")
  done
  runs_of "$1"
  for run in "${runs[@]}"; do
    for place in "${!all[@]}"; do [[ ${all[place]} != "$run" ]] || break; done
    stage_command "$run"
    require_built "${command[0]}"
    show_run "$((place + 1))${planned[0]:+/${#all[@]}}" "$run"
  done
}

if [[ $1 == rules ]]; then unset RECORDINGS CRITIC "${HELD_OUT[@]}"; else resolve_inputs; fi
case $1 in
  rules)
    for stage in "${TRAINERS[@]}" report; do
      describe "$stage"
      for name in "${earlier[@]}"; do echo "$stage:$name"; done
    done
    ;;
  check)
    if [[ $2 == adapt ]]; then
      is_adapting || fail "name the recordings to adapt to: make adapt RECORDINGS=SRC OUT=DIR"
    else
      ! is_adapting || fail "RECORDINGS is for 'make adapt', 'make plan' and 'make submit'."
    fi
    check_variables
    ;;
  plan)
    check_variables
    if [[ -x $BINARIES/featurize ]]; then
      plan_by_inputs
    elif ! is_adapting; then
      say "until 'make build', the plan assumes that the speech has transcripts."
    fi
    announce_plan
    ;;
  announce)
    plan_by_dataset
    announce_plan
    ;;
  adapt)
    for stage in "${ADAPTATION[@]}"; do show_stage "$stage"; done
    conclude
    ;;
  show) show_stage "$2" ;;
  run)
    is_planned "${2##*/}" || exit 0
    stage_command "$2"
    require_built "${command[0]}"
    log "$(command_text)"
    exec "${command[@]}"
    ;;
  conclude)
    plan_by_dataset
    conclude
    ;;
esac
