#!/bin/sh
# Stands in for `az account get-access-token`. Each token has the number of its line in the log beside this file.
[ "$1 $2" = "account get-access-token" ] || { echo "ERROR: this az only hands out tokens" >&2 && exit 2; }
[ -z "${FAKE_AZ_ERROR:-}" ] || { echo "ERROR: $FAKE_AZ_ERROR" >&2 && exit 1; }
[ -z "${FAKE_AZ_SECONDS:-}" ] || sleep "$FAKE_AZ_SECONDS"
log=${0%/*}/issued
echo "az $*" >>"$log"
while [ $# -gt 0 ] && [ "$1" != --scope ]; do shift; done
printf '{"accessToken":"fake-token,%d,%s","expires_on":%d,"tokenType":"Bearer"}\n' \
  "$(($(wc -l <"$log")))" "$2" "$(($(date +%s) + 3600))"
