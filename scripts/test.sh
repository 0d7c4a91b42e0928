#!/usr/bin/env bash
# Runs the tests in a private environment; arguments go to pytest.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

bash scripts/env.sh
# Without cached bytecode, each worker would compile everything again.
unset PYTHONDONTWRITEBYTECODE
# One more worker than there are cores, since many tests wait for a server or the disk.
workers=$(.venv/bin/python -c 'import os; print((os.cpu_count() or 1) + 1)')
exec .venv/bin/python -m pytest -n "$workers" --dist worksteal "$@"
