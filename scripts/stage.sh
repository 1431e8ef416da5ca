#!/usr/bin/env bash
# The Makefile's view of the pipeline.
#   stage.sh rules      prints a STAGE:PREDECESSOR rule for each link
#   stage.sh plan       checks Make's variables, and says what will run
#   stage.sh run STAGE  runs the stage, if it is planned; the program itself knows whether it is up to date
set -euo pipefail
source "$(dirname "$0")/pipeline.sh"

case $1 in
  rules)
    for stage in "${trainers[@]}" report; do
      for earlier in $(predecessors "$stage"); do echo "$stage:$earlier"; done
    done
    ;;
  plan)
    plan_stages
    announce_plan
    ;;
  run)
    plan_stages
    contains "$2" "${planned[@]}" || exit 0
    stage_command "$2"
    [[ -x ${command[0]} ]] || fail "${command[0]} is missing: run 'make build'."
    printf '%q ' "${command[@]#"$ROOT/"}" >&2
    echo >&2
    exec "${command[@]}"
    ;;
esac
