#!/usr/bin/env bash
# The checks of the Azure side that need other programs: Azurite (from npm), and util-linux's script and setsid.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

version=3.35.0
home=${CARGO_TARGET_DIR:-$PWD/target}/azurite-$version
if [[ ! -x $home/node_modules/.bin/azurite-blob ]]; then
  npm install --prefix "$home" --no-audit --no-fund --ignore-scripts --loglevel error "azurite@$version"
fi
PATH=$home/node_modules/.bin:$PATH cargo test --locked --workspace --test pipelines azure:: -- --ignored
