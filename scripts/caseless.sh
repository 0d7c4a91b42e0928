#!/usr/bin/env bash
# Runs tests with their homes on a disk that ignores letter case, as a Mac's does; arguments go to pytest. Unless they
# name tests, it runs the main story and those of the installer, the readers and the hooks. Needs Linux and Debian's fuse3.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

if [ "${1:-}" != --inside ]; then
  [ -x .venv/bin/python ] || bash scripts/env.sh
  scratch=$(mktemp -d)
  trap 'rmdir "$scratch"' EXIT
  as_root=()
  [ "$(id -u)" = 0 ] || as_root=(--user --map-root-user)
  # The mounts and every process end with the namespaces.
  unshare "${as_root[@]}" --mount --pid --fork --kill-child --mount-proc bash scripts/caseless.sh --inside "$scratch" "$@"
  exit
fi

scratch=$2
shift 2
mount -t tmpfs scratch "$scratch"
mkdir "$scratch/store" "$scratch/disk"
.venv/bin/python tests/systems/caseless_disk.py "$scratch/store" "$scratch/disk"
touch "$scratch/disk/Probe"
[ -e "$scratch/disk/pROBE" ]
if [[ " $*" != *" tests"* ]]; then
  set -- "$@" tests/systems/test_letter_case.py tests/stories/test_first_run.py tests/history/test_exclusions.py \
    tests/install tests/cli/test_install.py tests/cli/test_uninstall.py tests/history/readers tests/hooks
  # These repeat an install hundreds of times, which takes this slow disk many minutes, and turn on no name's spelling.
  set -- "$@" --ignore=tests/install/test_{faults,update_faults,properties}.py
fi
.venv/bin/python -m pytest --basetemp "$scratch/disk/tests" -o tmp_path_retention_policy=failed "$@"
