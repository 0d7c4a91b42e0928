#!/usr/bin/env bash
# Installs this checkout's wheel in Windows CPython under Wine, and tests it; arguments go to pytest. With none it runs
# the main story and the tests of the installer, the readers and the hooks. Needs Debian's wine, wine64 and binutils,
# and micromamba.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

mkdir -p .cache/wine
cache=$(realpath .cache/wine)
python=$cache/python
wheels=$cache/wheels
uv=.cache/uv/bin/uv
for_windows=(--only-binary :all: --python-version 3.12 --python-platform x86_64-pc-windows-msvc)

fetch_from_conda() {
  rm -rf "$1"
  micromamba create --quiet --yes --root-prefix "$cache/../micromamba" --prefix "$1" --platform win-64 \
    --override-channels --channel conda-forge "$2"
}

fetch_python() {
  fetch_from_conda "$python" python=3.12
  # Microsoft's own C library crashes Wine 8, which has one of its own.
  rm -f "$python"/{,Library/bin/}{ucrtbase.dll,api-ms-win-*}
  # As in python.org's build, which needs nothing on PATH.
  cp "$python"/Library/bin/*.dll "$python/DLLs/"
  touch "$python/fetched"
}

# install.ps1 takes the packages from this folder too, since it runs without a network.
fetch_wheels() {
  rm -rf "$wheels"
  "$uv" export --frozen --no-hashes --no-emit-project | grep -v '^numpy==' >"$cache/locked.txt"
  # Later versions of numpy call functions that Wine 8's C library lacks.
  printf '%s\n' 'numpy<2.2' hypothesis json5 pytest pyyaml |
    "$uv" pip compile --quiet "${for_windows[@]}" --constraint "$cache/locked.txt" pyproject.toml - >"$cache/wanted.txt"
  .cache/uv/bin/python -m pip download --quiet --disable-pip-version-check --no-deps --only-binary :all: \
    --python-version 3.12 --platform win_amd64 --dest "$wheels" --requirement "$cache/wanted.txt"
  cp uv.lock "$cache/uv.lock"
}

install_flex() {
  rm -f "$wheels"/flexcell-*
  "$uv" build --quiet --wheel --out-dir "$wheels"
  "$uv" pip install --quiet "${for_windows[@]}" --target "$python/Lib/site-packages" --reinstall-package flexcell \
    --no-index "$wheels"/*.whl
}

make_prefix() {
  # Or Wine would offer to download Mono.
  WINEDLLOVERRIDES="mscoree=;$WINEDLLOVERRIDES" wine winecfg -v win10
  # Rust's libraries ask for this function, which Wine 8 has under another name.
  printf 'LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n' >/tmp/random.def
  ld -m i386pep --shared -e 0 -o "$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll" /tmp/random.def
}

run_pytest() {
  wineserver --wait
  # As it ends, it would list every object that it has leaked.
  wineserver 2>/dev/null
  # Wine gives Python no standard streams unless they are pipes. With random addresses, a new process now and then finds
  # those that Windows needs taken, and dies.
  setarch --addr-no-randomize wine "$python/python.exe" -u -X utf8 -m tests.wine "$@" </dev/null 2>&1 | cat
}

# In namespaces of its own there is no network but loopback, and no process outlives this script.
run_inside() {
  mount -t tmpfs scratch /tmp
  mkdir "$HOME"
  # Or Python would find the source before what is installed.
  mount -t tmpfs hidden flex
  python3 -c 'import fcntl, socket, struct; fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH14x", b"lo", 1))'
  trap 'wineserver --kill || true' EXIT
  [ -f "$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll" ] || make_prefix
  python3 tests/wine/lender.py &
  if [[ " $*" == *" tests"* ]]; then
    run_pytest "$@"
    return
  fi
  run_pytest "$@" tests/stories/test_windows_install.py
  # PowerShell needed the mount manager. It is asked for the volume's number at each `stat`, which doubles a run's time.
  WINEDLLOVERRIDES="mountmgr.sys=d;$WINEDLLOVERRIDES" run_pytest "$@" -p tests.wine.few_hosts \
    tests/stories/test_windows.py tests/install tests/cli/test_{install,uninstall}.py tests/history/readers tests/hooks
}

if [ "${1:-}" = --inside ]; then
  shift
  run_inside "$@"
  exit
fi
[ -x "$uv" ] || bash scripts/env.sh
[ -f "$python/fetched" ] || fetch_python
[ -f "$cache/powershell/powershell/pwsh.exe" ] || fetch_from_conda "$cache/powershell" powershell
cmp --silent uv.lock "$cache/uv.lock" || fetch_wheels
install_flex
# Each call to Windows is a message to Wine's server, which costs less on the same core.
core=$(python3 -c 'import os; print(max(os.sched_getaffinity(0)))')
exec taskset --cpu-list "$core" unshare --user --map-root-user --mount --net --pid --fork --kill-child \
  --mount-proc env -i PATH=/usr/bin:/bin:/usr/lib/wine HOME=/tmp/home LANG=C.UTF-8 ORT_DISABLE_TELEMETRY=1 \
  WINEPREFIX="$cache/prefix" WINEDEBUG=-all WINEDLLOVERRIDES='mshtml=;winedbg.exe=d' \
  bash scripts/wine.sh --inside "$@"
