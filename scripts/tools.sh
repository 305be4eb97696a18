# shellcheck shell=bash
# Installs missing programs with apt. Sourced from the repository's root.

mkdir -p target/tools
PATH=$PWD/target/tools/usr/bin:$PATH

has() { command -v "$1" >/dev/null; }

as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

apt_update() {
  if ! has apt-get; then
    echo "This script installs with apt. Elsewhere, install the programs that it names and run it again." >&2
    exit 1
  fi
  [ -n "${apt_updated:-}" ] || as_root apt-get update -qq
  apt_updated=1
}

apt_install() {
  echo "Installing $*" >&2
  apt_update
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
}

# need PROGRAM PACKAGE...
need() { has "$1" || apt_install "${@:2}"; }
