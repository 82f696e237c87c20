#!/usr/bin/env bash
# Times local analysis against `unzip -p`. ETL files are timed too if $AIPROF_CORPUS/etl has them.
# shellcheck source=scripts/bench/lib.sh
source "$(dirname "$0")/lib.sh"

# Prints a row for a command, with its time as a multiple of $baseline.
measure() {
  local took
  took=$(seconds "$2")
  row "$1" "$took" "$(ratio "$took" "$baseline")" "$(peak_mib "$2")"
}

# Prints a table for one zip, with a row for each further command.
compare() {
  local zip=$2 command
  heading "$1" Seconds "× unzip" "Peak MiB"
  baseline=$(seconds "unzip -p '$zip'")
  row "\`unzip -p\`" "$baseline" 1.00 ""
  shift 2
  for command in "$@"; do measure "\`$command\`" "$command '$zip'"; done
}

big=$(shop_trace 120)
compare "120 s trace" "$big" ai-hotpath "ai-hotpath --all" "ai-hotpath --whole-process" ai-inspect
if command -v dotnet-trace >/dev/null; then
  unzip -p "$big" '*.nettrace' >"$work/big.nettrace"
  RUNS=1 measure "\`dotnet-trace report topN\`, unzipped" "rm -f '$work'/*.etlx; dotnet-trace report '$work/big.nettrace' topN"
fi
compare "12 s trace" "$(shop_trace 12)" ai-hotpath "ai-hotpath --all"
compare "Mostly samples" "$(THINK_MS=10000 recorded shop-quiet 120 32)" ai-hotpath

for zip in "${AIPROF_CORPUS:-}"/etl/net.*.zip; do
  [[ ! -f $zip ]] || compare "$(basename "$zip")" "$zip" ai-hotpath
done

heading "Generated ETL" Seconds "Peak MiB"
for mib in 100 1000; do
  cargo run --quiet --release --manifest-path "$root/Cargo.toml" -p aiprof-trace --example big_etl "$mib" >"$work/big.etl"
  row "$mib MiB" "$(RUNS=2 seconds "ai-hotpath '$work/big.etl'")" "$(peak_mib "ai-hotpath '$work/big.etl'")"
done
