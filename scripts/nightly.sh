#!/usr/bin/env bash
# Archives an app's new traces in a folder, and writes a report of them in its reports/.
# It is silent on success, and says what was lost otherwise. It can be killed, and runs can overlap.
#
#   AIPROF_APP=shop-insights scripts/nightly.sh FOLDER [ai-list's flags]
set -uo pipefail
shopt -s nullglob

if [[ $# -eq 0 || $1 == -* ]]; then
  echo "usage: $0 FOLDER [--app APP] [--role ROLE] [--since 16d]" >&2
  exit 2
fi
folder=$1
shift
# Longer than the service keeps traces, so that missed nights are made up.
[[ " $* " == *" --since"* || " $* " == *" --around"* ]] || set -- "$@" --since 16d

mkdir -p "$folder/reports" || exit
scratch=$(mktemp -d) || exit
trap 'rm -rf "$scratch"' EXIT
reported=$folder/reports/.reported

archive() {
  ai-list traces -q --all "$@" </dev/null | ai-fetch -q -o "$folder" >/dev/null
}

# The records of the traces that no report has covered, even if it was a run that was killed that saved them.
unreported() {
  local record
  touch "$reported"
  for record in "$folder"/trace-*.json; do
    [[ ! -f ${record%.json} ]] || echo "${record##*/}"
  done | sort | comm -23 - <(sort "$reported")
}

report() {
  local record analysed page
  unreported >"$scratch/new" || return
  [[ -s $scratch/new ]] || return 0
  while read -r record; do cat "$folder/$record"; done <"$scratch/new" |
    ai-hotpath -q --all | ai-merge -q --by operation >"$scratch/profiles"
  analysed=("${PIPESTATUS[@]}")
  # Status 1 is a trace that cannot be read. That is said once, since trying it again each night would not help.
  ((analysed[0] == 0 && analysed[1] <= 1 && analysed[2] == 0)) || return 1
  if [[ -s $scratch/profiles ]]; then
    page=$folder/reports/report-$(date -u +%Y-%m-%dT%H%M%S)
    [[ ! -e $page.html ]] || page=$page-$$
    ai-render -q -o "$page.html" <"$scratch/profiles" >/dev/null || return
  fi
  cat "$scratch/new" >>"$reported" || return
  return "${analysed[1]}"
}

status=0
archive "$@" 2>>"$scratch/messages" || status=$?
report 2>>"$scratch/messages" || status=1
((status == 0)) || cat "$scratch/messages" >&2
exit "$status"
