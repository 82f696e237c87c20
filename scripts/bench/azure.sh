#!/usr/bin/env bash
# Hot paths and downloads against the fake Azure, each beside what bounds it. Needs curl, md5sum and GNU time.
# shellcheck disable=SC2016 # the commands are for the shell that runs inside the fake
# shellcheck source=scripts/bench/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"
export -f seconds peak_mib
export work
cd "$work"

# Runs a script against a new fake. All but the last argument are the fake's flags.
in_fake() {
  fake-azure "${@:1:$#-1}" bash -euo pipefail -c 'export AIPROF_APP=$APP; '"${!#}"
}

# An analysis is fresh only once, so each run has a fake of its own.
fresh() {
  local run
  for ((run = 0; run < ${RUNS:-3}; run++)); do
    in_fake --round-trip 40 --analysis "$1" "RUNS=1 seconds 'ai-list requests --limit $2 | ai-hotpath'"
  done | sort -n | head -n 1
}

heading 'Hot paths at 40 ms round trips, with ai-list' Seconds 'Times the analysis'
for case in '3000 1' '3000 20' '3000 200' '3300 1' '10000 1'; do
  read -r analysis_ms count <<<"$case"
  took=$(fresh "$analysis_ms" "$count")
  row "$count fresh, analysis of $(ratio "$analysis_ms" 1000) s" "$took" "$(ratio "$took" "$(ratio "$analysis_ms" 1000)")"
done

heading 'A cached hot path' Seconds 'Round trips'
took=$(in_fake --round-trip 40 'ai-list requests --limit 1 >one 2>/dev/null; ai-hotpath <one >/dev/null; seconds "ai-hotpath <one"')
row 'with sign-in and handshakes' "$took" "$(ratio "$took" 0.04)"

heading Analysis Polls 'At one every 2 s'
for analysis in 3 10 60; do
  polls=$(in_fake --analysis "${analysis}000" --count ComputeStatus 'ai-list requests --limit 1 2>/dev/null | ai-hotpath >/dev/null')
  row "$analysis s" "$polls" "$(((analysis + 1) / 2))"
done

heading 'A 1 GB download' Seconds curl md5sum 'Times the bound' 'Peak MiB'
for md5 in with without; do
  flags=(--traces 1 --large 1000)
  [[ $md5 == with ]] || flags+=(--no-md5)
  read -r took curl md5sum peak < <(in_fake "${flags[@]}" '
    ai-list >one
    best() { for _ in 1 2 3; do rm -rf out; mkdir out; sync; RUNS=1 seconds "$1"; done | sort -n | head -n 1; }
    echo "$(best "ai-fetch -o out <one") $(best "curl -sSf --noproxy \* -o out/blob \"\$BLOB_URL\"")" \
      "$(RUNS=3 seconds "md5sum out/blob") $(peak_mib "ai-fetch -o out <one")"
    rm -rf out')
  bound=$curl
  [[ $md5 == without ]] || bound=$(printf '%s\n' "$curl" "$md5sum" | sort -n | tail -n 1)
  row "$md5 an MD5" "$took" "$curl" "$md5sum" "$(ratio "$took" "$bound")" "$peak"
done

heading 'Small traces at 40 ms round trips' Seconds 'One at a time' 'Times faster' 'Seconds to run again'
fetch_all='ai-list --all --since 15d | ai-fetch -o out'
for count in 200 2000; do
  read -r took again < <(in_fake --round-trip 40 --traces "$count" "echo \$(RUNS=3 seconds 'rm -rf out; $fetch_all') \$(seconds '$fetch_all')")
  alone=- faster=-
  if ((count == 200)); then
    alone=$(in_fake --round-trip 40 --traces "$count" "RUNS=1 seconds 'rm -rf out; $fetch_all --jobs 1'")
    faster=$(ratio "$alone" "$took")
  fi
  row "$count" "$took" "$alone" "$faster" "$again"
done
