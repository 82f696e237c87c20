#!/usr/bin/env bash
# Times ai-render, ai-merge and ai-diff beside jq and unzip. Needs jq, and for the page what .ci/reports.sh installs.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/lib.sh"

big=$(shop_trace 120)
ai-hotpath -q --all "$big" >"$work/large"
ai-hotpath -q --all "$(shop_trace 12)" >"$work/medium"
head -10 "$work/medium" >"$work/small"
count() { wc -l <"$work/$1" | tr -d ' '; }

jq_small=$(seconds "jq -c . $work/small")
jq_large=$(seconds "jq -c . $work/large")
heading Command "$(count small) profiles, s" "$(count medium), s" "$(count large), s" "× jq" "Peak MiB"
row "\`jq -c .\`" "$jq_small" "$(seconds "jq -c . $work/medium")" "$jq_large" 1.00 "$(peak_mib "jq -c . $work/large")"
# In the command, @ stands for the file of profiles.
measure() {
  local large
  large=$(seconds "${2//@/$work/large}")
  row "\`$1\`" "$(seconds "${2//@/$work/small}")" "$(seconds "${2//@/$work/medium}")" "$large" \
    "$(ratio "$large" "$jq_large")" "$(peak_mib "${2//@/$work/large}")"
}
for format in tree top table markdown html svg csv folded speedscope pprof; do
  measure "ai-render --format $format" "ai-render --format $format @"
done
measure "ai-render --focus --hide" "ai-render --focus 'Shop\..*' --hide Threading @"
measure ai-merge "ai-merge @"
measure "ai-diff (twice the input)" "ai-diff @ @"

unzip=$(seconds "unzip -p '$big'")
merge=$(seconds "ai-hotpath --all '$big' | ai-merge --by operation")
heading "On the 120 s trace" Seconds "× unzip"
row "\`unzip -p\`" "$unzip" 1.00
row "\`ai-hotpath --all \\| ai-merge --by operation\`" "$merge" "$(ratio "$merge" "$unzip")"

once=$(peak_mib "ai-merge $work/large")
tenfold=$(peak_mib "ai-merge $(for _ in {1..10}; do printf '%s ' "$work/large"; done)")
heading "\`ai-merge\` on" "Peak MiB" Ratio
row "$(count large) profiles" "$once" 1.00
row "ten times as many" "$tenfold" "$(ratio "$tenfold" "$once")"

if [[ -d $root/tests/page/node_modules ]]; then
  ai-render -q "$work/large" -o "$work/report.html"
  heading "The page of $(count large) profiles" MiB "Seconds to open it and switch request"
  row "headless Chromium" "$(ratio "$(wc -c <"$work/report.html")" 1048576)" "$(node "$root/tests/page/open-time.js" "$work/report.html")"
fi
