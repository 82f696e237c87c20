#!/usr/bin/env bash
# Compiles the recorder and its apps with the analysers on and warnings as errors, and checks their formatting.
set -euo pipefail
cd "$(dirname "$0")/.."
export DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_NOLOGO=1 DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1
export DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE=1 DOTNET_GENERATE_ASPNET_CERTIFICATE=false

if ! command -v dotnet >/dev/null; then
  prefix=${CARGO_TARGET_DIR:-$PWD/target}/dotnet
  [[ -d $prefix ]] || micromamba create -y -q -p "$prefix" -c conda-forge dotnet-sdk=10 dotnet-aspnetcore=10 dotnet-runtime=10
  PATH=$prefix/lib/dotnet:$PATH
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -R tests/recorder/. "$work"
cd "$work"
DotnetMajor=$(dotnet --version | cut -d. -f1)
export DotnetMajor
for project in Shop Clinic Depot Driver; do
  dotnet build "$project" -warnaserror -v quiet --disable-build-servers
done
dotnet format whitespace --folder --verify-no-changes --exclude ./*/obj ./*/bin
