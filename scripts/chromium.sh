#!/usr/bin/env bash
# Provides Chromium for the viewer's tests: Debian's package, unless the system has a Chromium or a Chrome.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

present() { .venv/bin/python -m tests.ui.chromium >/dev/null 2>&1; }

if present; then
  exit 0
elif command -v apt-get >/dev/null; then
  as_root=(env DEBIAN_FRONTEND=noninteractive)
  if [ "$(id -u)" != 0 ]; then
    as_root=(sudo --non-interactive "${as_root[@]}")
  fi
  get() { "${as_root[@]}" apt-get install -qq --no-install-recommends "$1" fonts-dejavu-core; }
  { "${as_root[@]}" apt-get update -qq && { get chromium-headless-shell || get chromium; }; } >/dev/null || true
fi
if ! present; then
  echo "Chromium is missing, and the viewer's tests need it." >&2
  echo "hint: install your system's chromium package" >&2
  exit 1
fi
