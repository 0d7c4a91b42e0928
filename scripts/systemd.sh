#!/usr/bin/env bash
# Tests `flex service` under a real `systemd --user`; arguments go to pytest. That manager runs in namespaces of its
# own, with empty folders over /run and /sys/fs/cgroup, so the machine's manager is out of reach. Needs Linux.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

if [ "${1:-}" != --inside ]; then
  [ -x .venv/bin/python ] || bash scripts/env.sh
  exec unshare --user --map-root-user --mount --pid --net --ipc --uts --fork --kill-child --mount-proc \
    env -i PATH=/usr/bin:/bin LANG=C.UTF-8 bash scripts/systemd.sh --inside "$@"
fi

shift
[ $$ = 1 ] || { echo "systemd.sh: --inside is only for the script itself" >&2 && exit 2; }
mount -n -t tmpfs private /run
mount -n -t tmpfs private /sys/fs/cgroup
mkdir -p /run/systemd/system /run/user/0
# Plain files stand in for the control groups.
for group in . init.scope app.slice app.slice/flexcell.service; do
  mkdir -p "/sys/fs/cgroup/systemd/$group"
  : >"/sys/fs/cgroup/systemd/$group/cgroup.procs"
done
PRIVATE_SYSTEMD=1 .venv/bin/python -m pytest tests/systems/test_systemd.py "$@"
