# shellcheck shell=bash
# What `make all` and `make adapt` print: a heading for each run, its warnings, and a few last lines. The rest goes to logs.

readonly PROGRESS_LINE=' [0-9]+/[0-9]+ [0-9.]+/s, .* left'

# relay LOG: appends its input to LOG. It passes warnings on, and progress too on a terminal.
relay() {
  local line erase=''
  # It must outlive the program, whose last words may be why it stopped.
  trap '' INT TERM USR1 USR2
  while IFS= read -r line || [[ -n $line ]]; do
    printf '%s\n' "$line" >>"$1" || :
    if [[ $line == warning:* ]]; then
      log "$erase    $line"
      erase=
    elif [[ -t 2 && $line =~ $PROGRESS_LINE ]]; then
      erase=$'\r\e[K'
      printf '%s    %.74s' "$erase" "$line" >&2
    fi
  done
  [[ -z $erase ]] || printf %s "$erase" >&2
}

duration() { if (($1 < 120)); then echo "$1 s"; else echo "$((($1 + 30) / 60)) min"; fi; }

# show_run PLACE RUN: runs the array `command`, and ends this shell if that fails.
show_run() {
  local file=$OUT/logs/${2//\//-}.log started=$SECONDS program relayer signal status=0 before
  mkdir -p "$OUT/logs"
  log "[$1] $OUT/$2, at $(date +%H:%M:%S)"
  printf '%s\n' "$(date '+%F %T') $(command_text)" >>"$file"
  before=$(wc -l <"$file")
  exec 8> >(relay "$file")
  relayer=$!
  # shellcheck disable=SC2154
  "${command[@]}" >&8 2>&8 8>&- &
  program=$!
  exec 8>&-
  # shellcheck disable=SC2064
  for signal in INT TERM USR1 USR2; do trap "kill -$signal $program 2>/dev/null" $signal; done
  # A signal cuts a wait short. The last one, on a process that has ended, gives its status again.
  while kill -0 "$program" 2>/dev/null; do wait "$program" || :; done
  wait "$program" || status=$?
  trap - INT TERM USR1 USR2
  wait "$relayer" || :

  local said
  said=$(tail -n "+$((before + 1))" "$file")
  if ((status != 0)); then
    log "$(sed -En '/^(error|stopped):/,$ p' <<<"$said" | grep . || tail -n 5 <<<"$said")"
    say "$2 ended with status $status. Its whole log is $file."
    exit "$status"
  elif [[ $said == *" is up to date"* ]]; then
    log "    up to date"
  else
    log "    done in $(duration $((SECONDS - started)))"
  fi
}

# model_flag FAMILY FOLDER: where the verdict is for the shipped model, the flag stands in a comment.
model_flag() {
  if grep -qs "^$1: Keep the shipped model" "$OUT/report/verdict.txt"; then
    echo "  # or, for yours, --model $2"
  else
    echo "--model $2"
  fi
}

# shellcheck disable=SC2154
conclude() {
  local made=("${planned[@]:1:${#planned[@]}-2}") infer=${BINARIES#"$PWD/"}/infer out
  printf -v out %q "$OUT"
  if is_adapting; then made=(gan vad); fi
  echo
  echo "Made in $OUT: ${made[*]}. The logs are in $OUT/logs."
  [[ ! -f $OUT/report/verdict.txt ]] || cat "$OUT/report/verdict.txt"
  echo "Open $OUT/report/index.html to see and hear more."
  if [[ -n ${variants[0]} ]]; then
    echo "The tables for a paper are in $OUT/report/summary.tex."
  elif contains gan "${made[@]}"; then
    echo "Next: $infer enhance RECORDINGS cleaned/ $(model_flag Enhancement "$out/gan")"
  elif contains vad "${made[@]}"; then
    echo "Next: $infer vad RECORDINGS speech/ --format rttm $(model_flag Detection "$out/vad")"
  elif contains mimic "${made[@]}"; then
    echo "Next: $infer map RECORDINGS features/ --model $out/mimic"
  else
    echo "Next: ${infer%infer}train-ppg convert RECORDINGS converted/ --model $out/synthesizer"
  fi
}
