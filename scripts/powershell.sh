#!/usr/bin/env bash
# Provides PowerShell 7 for the tests of install.ps1, in .cache/powershell unless the system has it.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

if command -v pwsh >/dev/null || [ -x .cache/powershell/bin/pwsh ]; then exit 0; fi
micromamba create --quiet --yes --root-prefix "$PWD/.cache/micromamba" --prefix "$PWD/.cache/powershell" \
  --override-channels --channel conda-forge powershell
