#!/usr/bin/env bash
# Fuzzes the trace decoders and the analysis behind them. Needs cargo-fuzz.
# usage: fuzz.sh nettrace|etl [SECONDS]
set -euo pipefail

format=${1:?usage: fuzz.sh nettrace|etl [SECONDS]}
cd "$(dirname "$0")/.."
corpus=$PWD/tests/fuzz/corpus
mkdir -p "$corpus"/{nettrace,etl}
AIPROF_FUZZ_SEEDS=$corpus cargo test --quiet --workspace --test pipelines the_built_traces_are_whole

# There is no unsafe code to sanitise, so a stable compiler will do. The debug assertions catch overflows.
cargo fuzz run --fuzz-dir tests/fuzz --sanitizer none --release --debug-assertions trace "$corpus/$format" -- \
  -max_total_time="${2:-600}" -max_len=40000 -timeout=10 -rss_limit_mb=2048 -malloc_limit_mb=512
