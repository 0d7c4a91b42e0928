#!/usr/bin/env bash
# Installs this checkout's wheel in Windows CPython under Wine, and tests it; arguments go to pytest. With none it runs
# the main story and the tests of the installer, the readers and the hooks. Needs Debian's wine, wine64 and binutils,
# and micromamba.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

mkdir -p .cache/wine
cache=$(realpath .cache/wine)
python=$cache/python
uv=.cache/uv/bin/uv

fetch_python() {
  rm -rf "$python"
  micromamba create --quiet --yes --root-prefix "$cache/../micromamba" --prefix "$python" --platform win-64 \
    --override-channels --channel conda-forge python=3.12
  # Microsoft's own C library crashes Wine 8, which has one of its own.
  rm -f "$python"/{,Library/bin/}{ucrtbase.dll,api-ms-win-*}
  # As in python.org's build, which needs nothing on PATH.
  cp "$python"/Library/bin/*.dll "$python/DLLs/"
  touch "$python/fetched"
}

install_for_windows() {
  "$uv" pip install --quiet --target "$python/Lib/site-packages" --only-binary :all: --python-version 3.12 \
    --python-platform x86_64-pc-windows-msvc "$@"
}

install_packages() {
  "$uv" export --frozen --no-hashes --no-emit-project | grep -v '^numpy==' >"$cache/locked.txt"
  # Later versions of numpy call functions that Wine 8's C library lacks.
  install_for_windows --constraint "$cache/locked.txt" --requirements pyproject.toml \
    'numpy<2.2' hypothesis json5 pytest pyyaml
  cp uv.lock "$python/uv.lock"
}

install_flex() {
  rm -rf "$cache/wheel"
  "$uv" build --quiet --wheel --out-dir "$cache/wheel"
  install_for_windows --no-deps --reinstall "$cache"/wheel/*.whl
}

make_prefix() {
  wine winecfg -v win10
  # Rust's libraries ask for this function, which Wine 8 has under another name.
  printf 'LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n' >/tmp/random.def
  ld -m i386pep --shared -e 0 -o "$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll" /tmp/random.def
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
  # Wine gives Python no standard streams unless they are pipes.
  wine "$python/python.exe" -u -X utf8 -m tests.wine "$@" </dev/null 2>&1 | cat
}

if [ "${1:-}" = --inside ]; then
  shift
  run_inside "$@"
  exit
fi
[ -x "$uv" ] || bash scripts/env.sh
[ -f "$python/fetched" ] || fetch_python
cmp --silent uv.lock "$python/uv.lock" || install_packages
install_flex
# Each call to Windows is a message to Wine's server, which costs less on the same core.
# Without the mount manager, which is asked for the volume's number at each `stat`, a run takes half the time.
core=$(python3 -c 'import os; print(max(os.sched_getaffinity(0)))')
exec taskset --cpu-list "$core" unshare --user --map-root-user --mount --net --pid --fork --kill-child \
  --mount-proc env -i PATH=/usr/bin:/bin:/usr/lib/wine HOME=/tmp/home LANG=C.UTF-8 ORT_DISABLE_TELEMETRY=1 \
  WINEPREFIX="$cache/prefix" WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml=;winedbg.exe,mountmgr.sys=d' \
  bash scripts/wine.sh --inside "$@"
