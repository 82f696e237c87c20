#!/usr/bin/env bash
# Builds the tools and takes them from a slow request to its cause, against a fake Azure on this machine.
# `scripts/demo.sh shell` opens a shell there instead, to try them yourself.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

show() {
  printf '\n$ %s\n' "$1"
  bash -o pipefail -c "$1"
}

tour() {
  show 'ai-list --app shop-insights --limit 4 | ai-render'
  show 'ai-list requests --app shop-insights --slower-than 140ms | ai-render'
  show 'ai-list --app shop-insights --limit 2 | ai-fetch -o traces | ai-render'
  show 'ai-list requests --app shop-insights --limit 1 | ai-fetch -o traces | ai-hotpath | ai-render'
  show 'ai-list requests --app shop-insights --operation stock --limit 1 | ai-hotpath | ai-render'
  echo
  echo 'The first tree was read from the recorded trace. The fake made up the second, in place of the service.'
}

if [[ ${1:-} == --in-the-fake ]]; then
  tour
  exit
fi

if [[ -z ${AIPROF_BIN:-} ]]; then
  cargo build --locked --workspace --manifest-path "$root/Cargo.toml"
  AIPROF_BIN=$(cd "${CARGO_TARGET_DIR:-$root/target}/debug" && pwd)
fi
PATH=$AIPROF_BIN:$PATH
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

echo 'This is a fake Azure on loopback, and nothing leaves this machine. Its newest trace is a real .NET recording.'
if [[ ${1:-} == shell ]]; then
  echo 'Try: ai-list requests --app shop-insights | ai-fetch | ai-hotpath'
  fake-azure "${SHELL:-bash}"
else
  fake-azure bash "$root/scripts/demo.sh" --in-the-fake
fi
