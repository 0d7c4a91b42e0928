#!/usr/bin/env bash
# Provides PostgreSQL with pgvector for the team server's tests, in .cache/postgres unless the system has both.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

present() { .venv/bin/python -m tests.team.postgres >/dev/null 2>&1; }

if present; then
  exit 0
elif command -v micromamba >/dev/null; then
  rm -rf .cache/postgres
  micromamba create --quiet --yes --root-prefix "$PWD/.cache/micromamba" --prefix "$PWD/.cache/postgres" \
    --override-channels --channel conda-forge postgresql 'pgvector>=0.8'
fi
if ! present; then
  echo "PostgreSQL with pgvector 0.8 is missing, and the team server's tests need it." >&2
  echo "hint: install micromamba, or Debian 13's postgresql and postgresql-17-pgvector" >&2
  exit 1
fi
