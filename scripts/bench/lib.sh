# shellcheck shell=bash
# What the benchmarks share. Each sources this, and then has the release tools on PATH and a scratch folder in $work.
set -euo pipefail
export LC_ALL=C

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cargo build --quiet --release --locked --workspace --manifest-path "$root/Cargo.toml"
PATH=${CARGO_TARGET_DIR:-$root/target}/release:$PATH
work=$(mktemp -d)
trap 'jobs -p | xargs kill 2>/dev/null || true; rm -rf "$work"' EXIT

# Prints the path of a trace, given its name, seconds and users. It is recorded first if $AIPROF_BENCH_DIR lacks it.
recorded() {
  local folder=${AIPROF_BENCH_DIR:-$root/target/bench}
  mkdir -p "$folder"
  [[ -f $folder/$1.nettrace.zip ]] || THINK_MS=${THINK_MS:-300} "$root/tests/recorder/record.sh" "$folder/$1" otel "$2" "$3" >&2
  echo "$folder/$1.nettrace.zip"
}

shop_trace() { recorded "shop-$1s" "$1" 32; }

# Prints the best time in seconds of $RUNS runs of a command. The best is the one that the machine disturbed least.
seconds() {
  local run start
  for ((run = 0; run < ${RUNS:-5}; run++)); do
    start=$EPOCHREALTIME
    bash -o pipefail -c "$1" >/dev/null 2>"$work/stderr" || { cat "$work/stderr" >&2 && return 1; }
    echo "$start $EPOCHREALTIME"
  done | awk 'NR == 1 || $2 - $1 < best { best = $2 - $1 } END { printf "%.3f\n", best }'
}

# Prints the peak memory in MiB of the largest process of a command. Needs GNU time.
peak_mib() {
  command time -f %M -o "$work/peak" bash -o pipefail -c "$1" >/dev/null 2>&1
  awk '{ printf "%.0f\n", $1 / 1024 }' "$work/peak"
}

ratio() { awk -v a="$1" -v b="$2" 'BEGIN { printf "%.2f\n", a / b }'; }

# Prints a row of a Markdown table.
row() {
  printf '| %s ' "$@"
  echo '|'
}

# Prints the heading row of a Markdown table.
heading() {
  echo
  row "$@"
  printf '|---%.0s' "$@"
  echo '|'
}
