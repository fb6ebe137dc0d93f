#!/usr/bin/env bash
# Runs one gate with the inputs of action.yml, and exits with the gate's status.
# It keeps to bash 3.2, which is that of macOS.
set -euo pipefail

scratch=$(mktemp -d "$RUNNER_TEMP/opresolve.XXXXXX")
report=$scratch/report.md
errors=$scratch/errors.txt
touch "$report" "$errors"

finish() {
  local status=$1 message token
  if ((status > 1)); then
    # The error is the last that opresolve says, after any warnings.
    message=$(tail -n 2 "$errors" | tr -d '\r')
    message=${message//'%'/%25}
    echo "::error title=opresolve::${message//$'\n'/%0A}"
    printf '\n**The gate did not finish (exit status %s).**\n\n' "$status" >>"$report"
    tail -n 20 "$errors" | tr -d '\r' | sed 's/^/    /' >>"$report"
  fi
  # The runner obeys workflow commands in the log, and these files quote the checked repository.
  token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
  echo "::stop-commands::$token"
  cat "$report"
  if ((status < 2)); then cat "$errors"; fi
  printf '\n::%s::\n' "$token"
  cat "$report" >>"$GITHUB_STEP_SUMMARY"
  printf 'status=%s\nreport=%s\n' "$status" "$report" >>"$GITHUB_OUTPUT"
  exit "$status"
}

refuse() {
  echo "opresolve: error: $1" >>"$errors"
  finish 2
}

is_given() { [[ $1 == *[![:space:]]* ]]; }

# Each line of the text that is not blank becomes one argument, after the flag if there is one.
each_line() {
  local flag=$1 line
  while read -r line; do
    if [[ $line ]]; then arguments+=("$flag$line"); fi
  done <<<"${2//$'\r'/}"
}

arguments=("$INPUT_COMMAND")
case $INPUT_COMMAND in
check)
  if is_given "$INPUT_APPLY$INPUT_APPLY_BASE"; then
    refuse "the inputs apply and apply-base are for the commands explain, plan and resolve"
  fi
  each_line "" "$INPUT_CATALOG"
  for argument in "${arguments[@]}"; do
    [[ $argument != -* ]] || refuse "a catalog cannot begin with a dash; write ./ before it"
  done
  ;;
explain | plan | resolve)
  if is_given "$INPUT_AGAINST$INPUT_ADD"; then
    refuse "the inputs against and add are for the command check"
  fi
  is_given "$INPUT_APPLY" || refuse "the input apply is empty, so there is no change to judge"
  each_line --catalog= "$INPUT_CATALOG"
  ;;
*) refuse "the input command has to be check, explain, plan or resolve" ;;
esac
case $INPUT_CLUSTER in
true) arguments+=(--cluster) ;;
false) ;;
*) refuse "the input cluster has to be true or false" ;;
esac
each_line --against= "$INPUT_AGAINST"
each_line --add= "$INPUT_ADD"
each_line --apply= "$INPUT_APPLY"
each_line --apply-base= "$INPUT_APPLY_BASE"
each_line --filename= "$INPUT_OBJECTS"
each_line --fail-on= "$INPUT_FAIL_ON"
each_line --ignore= "$INPUT_IGNORE"
each_line "" "$INPUT_ARGS"

status=0
"$OPRESOLVE" "${arguments[@]}" --output=github --summary="$report" </dev/null 2>"$errors" || status=$?
if ((status < 2)) && [[ ! -s $report ]]; then
  refuse "the gate gave no result"
fi
finish "$status"
