#!/usr/bin/env bash
# The pipeline as the Makefile and SLURM's jobs see it.
#   stage.sh rules      prints a STAGE:PREDECESSOR rule for each link
#   stage.sh check GOAL checks Make's variables for all or adapt; it needs no build
#   stage.sh plan       says what would run on the inputs
#   stage.sh announce   says what will run on the finished dataset
#   stage.sh adapt      runs the stages of adapting, one after another
#   stage.sh run STAGE  runs the stage, if it is planned; the program itself knows whether it is up to date
set -euo pipefail
source "$(dirname "$0")/pipeline.sh"

if [[ $1 == rules ]]; then unset RECORDINGS; else resolve_inputs; fi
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
    for stage in "${ADAPTATION[@]}"; do "$0" run "$stage"; done
    ;;
  run)
    if [[ $2 != data ]]; then
      plan_by_dataset
      contains "$2" "${planned[@]}" || exit 0
    fi
    stage_command "$2"
    require_built "${command[0]}"
    printf -v shown '%q ' "${command[@]#"$ROOT/"}"
    log "$shown"
    exec "${command[@]}"
    ;;
esac
