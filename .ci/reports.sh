#!/usr/bin/env bash
# Checks the report page and the exports with outside programs: linters, Chromium, speedscope and go tool pprof.
set -euo pipefail
cd "$(dirname "$0")/.."

missing=()
command -v chromium >/dev/null || command -v google-chrome >/dev/null || [[ -n ${CHROMIUM:-} ]] || missing+=(chromium)
command -v go >/dev/null || missing+=(golang-go)
command -v npm >/dev/null || missing+=(npm)
if ((${#missing[@]})); then
  as_root=()
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}" fonts-dejavu-core >/dev/null
fi

checks=tests/page
assets=crates/render/assets
npm ci --prefix $checks --no-audit --no-fund --loglevel error
PATH=$PWD/$checks/node_modules/.bin:$PATH

eslint --config $checks/eslint.config.js $assets $checks
prettier --print-width 120 --check "$assets/*.js" "$checks/*.js"
tsc --project $checks
stylelint --config $checks/stylelint.json "$assets/*.css"
html-validate --config $checks/html-validate.json $assets/page.html

cargo build --quiet --locked --workspace
node --test $checks/*.test.js
