# shellcheck shell=bash

# Installs Debian packages unless the command is there. usage: need COMMAND PACKAGE...
need() {
  command -v "$1" >/dev/null && return
  local as_root=()
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${@:2}" >/dev/null
}
