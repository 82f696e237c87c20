#!/usr/bin/env bash
# Builds an archive of the tools, their shell completions, man pages and manual for this machine, and prints its path.
# usage: release.sh [FOLDER]
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
target=${CARGO_TARGET_DIR:-$root/target}
mkdir -p "${1:-$target}"
folder=$(cd "${1:-$target}" && pwd)
cd "$root"
cargo build --locked --release -p aiprof -p packaging >&2

host=$(rustc -vV | sed -n 's/^host: //p')
name=aiprof-$("$target/release/ai-token" --version | cut -d' ' -f2)-$host
[[ $host == *windows* ]] && suffix=.exe || suffix=
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

mkdir -p "$stage/$name"/{bin,scripts}
for source in crates/tools/src/bin/*.rs; do
  cp "$target/release/$(basename "$source" .rs)$suffix" "$stage/$name/bin"
done
"$target/release/packaging" "$stage/$name"
cp -R README.md CHANGELOG.md LICENSE docs "$stage/$name"
cp scripts/nightly.sh "$stage/$name/scripts"
tar -czf "$folder/$name.tar.gz" -C "$stage" "$name"
echo "$folder/$name.tar.gz"
