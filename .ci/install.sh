#!/usr/bin/env bash
# Installs the committed tree from git and from the release archive, and uses each in an empty folder.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$root/target}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

try() (
  cd "$(mktemp -d "$work/empty.XXXXXX")"
  tools=("$1"/ai-*)
  ((${#tools[@]} == 10))
  cp "$root/tests/fixtures/shop-net10-otel.nettrace.zip" trace.zip
  "$1/ai-hotpath" -q trace.zip | "$1/ai-render" -o report.html
  grep -q AuthorisePaymentAsync report.html
)

tar -xzf "$(scripts/release.sh "$work")" -C "$work"
try "$work"/aiprof-*/bin
ls "$work"/aiprof-*/{man/man1/ai-list.1,completions/bash/ai-diff.bash} >/dev/null

# A branch of its own, since a checkout in CI is often on none.
git init -q "$work/repository"
git -C "$work/repository" pull -q --update-shallow "$root" HEAD
cargo install --quiet --locked --git "file://$work/repository" --root "$work/git" aiprof
try "$work/git/bin"

cargo package --quiet --locked --workspace
