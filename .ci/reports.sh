#!/usr/bin/env bash
# Checks the report page and the exports with outside programs: linters, Chromium, speedscope and go tool pprof.
set -euo pipefail
cd "$(dirname "$0")/.."

# shellcheck source=.ci/lib.sh
source .ci/lib.sh
[[ -n ${CHROMIUM:-} ]] || command -v google-chrome >/dev/null || need chromium chromium fonts-dejavu-core
need go golang-go
need npm npm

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
