#!/usr/bin/env bash
# Installs or upgrades flex for this user, then runs `flex install` with the given arguments.
# It makes an environment that holds flex alone, and flex/install/setup.py does the rest. See docs/getting-started.md.
# Written for bash 3.2, which macOS ships.

# Bash reads all of these braces before it runs any of it, so a download that is cut off does nothing.
{
# A publisher fills this in with a git URL or the URL of a wheel.
DEFAULT_SOURCE=""

if [ -z "${BASH_VERSION:-}" ]; then
  echo "flex: install.sh needs bash: run it with bash in place of sh" >&2
  exit 2
fi
set -euo pipefail

usage() {
  cat <<'TEXT'
usage: install.sh [HOST...|all] [flags of `flex install`]

Installs or upgrades flex in ~/.local/share/flexcell, links it into ~/.local/bin, and
connects it to the hosts you name, such as claude-code or codex. With none named, a first
install connects all that it finds, and an upgrade only those that have flex.

  --dry-run     show what would change, and leave nothing behind
  FLEX_SOURCE   a folder, wheel or git URL to install from
  FLEX_EXTRAS   `team` adds what a team server needs for PostgreSQL; upgrades keep it
  FLEX_PACKAGES folders or wheels of your own sources, with : between them; upgrades keep them
TEXT
}

note() {
  printf '%s\n' "$1" >&2
}

fail() {
  printf 'flex: %s\nhint: %s\n' "$1" "$2" >&2
  exit 1
}

# Prints the last Python 3 that onnxruntime is known to have a build for on this system, as in pyproject.toml.
newest_with_vectors() {
  case "$(uname -srm 2>/dev/null)" in
    "Darwin 21."*) echo 12 ;;
    "Darwin 22."* | Darwin*x86_64) echo 13 ;;
    *) echo 14 ;;
  esac
}

# Sets $python to an interpreter outside any virtual environment, which its owner might delete.
find_python() {
  local newest name candidate
  for newest in "$(newest_with_vectors)" 14 99; do
    for name in python3 python3.16 python3.15 python3.14 python3.13 python3.12 python3.11 python; do
      while IFS= read -r candidate; do
        if try_python "$candidate" "$newest"; then return; fi
      done <<FOUND
$(type -ap "$name")
FOUND
    done
    if [ -n "$uv" ]; then
      candidate=$(cd / && "$uv" python find --no-cache --system ">=3.11,<3.$((newest + 1))" 2>/dev/null) || candidate=""
      if try_python "$candidate" "$newest"; then return; fi
    fi
  done
  fail "found no Python 3.11 or newer on PATH; nothing was changed" \
    "install one with your package manager, or with \`uv python install\`, then run this again"
}

# Follows links only as far as a name like python3.12: python3 moves on to other versions, and on Homebrew the file
# behind that name goes with each patch release.
try_python() {
  local probe='
import os, sys
assert (3, 11) <= sys.version_info[:2] <= (3, int(sys.argv[1]))
path = sys._base_executable
while os.path.islink(path) and os.path.basename(path) != "python3.%d" % sys.version_info[1]:
    path = os.path.join(os.path.realpath(os.path.dirname(path)), os.readlink(path))
print(os.path.normpath(path))
'
  case "$1" in /*) ;; *) return 1 ;; esac
  python=$("$1" -I -c "$probe" "$2" 2>/dev/null </dev/null) && [ -x "$python" ]
}

is_checkout() {
  [ -f "$1/flex/entry.py" ] && grep -qs '^name = "flexcell"' "$1/pyproject.toml"
}

real_path() {
  "$python" -IS -c 'import os, sys; print(os.path.realpath(os.path.expanduser(sys.argv[1])))' "$1"
}

file_url() {
  "$python" -IS -c 'import pathlib, sys; print(pathlib.Path(sys.argv[1]).as_uri())' "$1"
}

# Sets $source. $1 is this script's file, which a piped script does not have.
choose_source() {
  local folder
  source=${FLEX_SOURCE:-}
  if [ -z "$source" ] && [ -f "$1" ]; then
    folder=$(dirname "$(real_path "$1")")
    if is_checkout "$folder"; then source=$folder; fi
  fi
  source=${source:-$DEFAULT_SOURCE}
  [ -n "$source" ] || fail "this copy of install.sh does not know where to get flex; nothing was changed" \
    "run it from a clone of flex, or set FLEX_SOURCE to a folder, a wheel or a git URL"
}

# Sets $requirement, and $checkout when the source is a folder. Never a bare name: on PyPI that is someone else's.
fetch_source() {
  local path
  path=$(real_path "$source")
  if [ ! -e "$path" ]; then
    case "$source" in
      *://*.whl | *://*.whl[?#]* | *://*.tar.gz | *://*.zip)
        requirement="flexcell @ $source"
        return
        ;;
      *://* | ?*@?*:?*) clone "$source" ;;
      *) fail "the source '$source' is not a folder, a wheel or a git URL; nothing was changed" "correct FLEX_SOURCE" ;;
    esac
    path=$scratch/clone
  elif [ -f "$path/HEAD" ] && [ -d "$path/objects" ]; then
    clone "$path"
    path=$scratch/clone
  fi
  if [ -d "$path" ]; then
    is_checkout "$path" || fail "the source is not a checkout of flex; nothing was changed" "correct FLEX_SOURCE"
    checkout=$path
  fi
  requirement="flexcell @ $(file_url "$path")"
}

# Takes pip's spelling too: git+URL@REVISION.
clone() {
  local url=${1#git+} revision="" path
  case "$url" in *://*) path=${url#*://} && path=${path#*/} ;; *) path=${url#*:} ;; esac
  if [ "$url" != "$1" ] && [ "${path%@*}" != "$path" ]; then
    revision=${url##*@}
    url=${url%@*}
  fi
  command -v git >/dev/null || fail "a git URL needs git; nothing was changed" "install git, or set FLEX_SOURCE to a wheel"
  (
    unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE
    git clone --quiet -- "$url" "$scratch/clone" </dev/null &&
      { [ -z "$revision" ] || git -C "$scratch/clone" checkout --quiet "$revision" --; }
  ) || fail "could not fetch flex with git; nothing was changed" "check FLEX_SOURCE and your access to it"
}

# The lock belongs to descriptor 9, so the system lets go of it however this script ends. macOS has no flock(1).
wait_for_other_installs() {
  exec 9>>"$root/lock"
  "$python" -IS -c '
import fcntl, sys
try:
    fcntl.flock(9, fcntl.LOCK_EX | fcntl.LOCK_NB)
except BlockingIOError:
    print("Waiting for another install of flex to end...", file=sys.stderr)
    fcntl.flock(9, fcntl.LOCK_EX)
'
}

# A subshell, away from the current folder's settings and from variables that would send the files elsewhere.
make_environment() (
  cd "$scratch" || exit
  unset PYTHONPATH PYTHONHOME PYTHONPYCACHEPREFIX PYTHONDONTWRITEBYTECODE PYTHONOPTIMIZE VIRTUAL_ENV CONDA_PREFIX
  unset PIP_TARGET PIP_PREFIX PIP_ROOT PIP_PYTHON
  # shellcheck disable=SC2030  # Meant for this subshell alone.
  export TMPDIR=$scratch NO_COLOR=1
  if [ -n "$dry_run" ]; then export PIP_NO_CACHE_DIR=1 UV_NO_CACHE=1; fi
  if [ -n "$uv" ]; then
    # uv looks upwards for settings, and anyone can write to /tmp.
    : >uv.toml
    "$uv" venv --quiet --no-project --python "$python" "$environment" &&
      "$uv" pip install --quiet --no-deps --python "$environment/bin/python" --reinstall-package flexcell "$requirement"
  else
    "$python" -I -m venv "$environment" &&
      "$environment/bin/python" -I -m pip install --quiet --no-deps --no-compile --no-user --no-input \
        --disable-pip-version-check "$requirement"
  fi
)

# $1 is what pip or uv printed. A checkout is built with a package from the index; a wheel needs only itself.
explain_failure() {
  local causes=$checkout/flex/install/program/causes.py cause
  printf '%s\n' "$1" >&2
  if [ -n "$checkout" ] && [ -f "$causes" ] && cause=$(printf '%s' "$1" | "$python" -I "$causes"); then
    fail "could not build flex, as ${cause%%$'\n'*}; $kept" "${cause#*$'\n'}"
  fi
  fail "could not install flex from its source; $kept" "see the error above, and check FLEX_SOURCE"
}

# shellcheck disable=SC2329  # A trap calls it.
interrupted() {
  if ! [ "$environment" -ef "$root/current" ]; then note "flex: interrupted; $kept"; fi
  exit 130
}

# shellcheck disable=SC2329  # A trap calls it.
clean_up() {
  if [ -n "$environment" ] && ! [ "$environment" -ef "$root/current" ]; then rm -rf "$environment"; fi
  if [ -n "$scratch" ]; then rm -rf "$scratch"; fi
}

main() {
  local script=$1 argument said lock="" previous="" upgrade=""
  shift
  kept="nothing was installed" dry_run="" scratch="" environment="" checkout=""
  for argument in ${1+"$@"}; do
    case "$argument" in
      -h | --help) usage && return ;;
      --dry-run) dry_run=yes ;;
    esac
  done
  case "${HOME:-}" in /*) ;; *) fail "HOME is not an absolute path" "set HOME to your home folder" ;; esac
  root=$HOME/.local/share/flexcell
  if [ -e "$root/current" ]; then kept="the installed version is unchanged" previous=$root/current; fi
  # By the link alone: it dangles in a home that has lost the environment.
  if [ -L "$root/current" ]; then upgrade=--upgrade; fi

  uv=$(type -P uv) || uv=""
  case "$uv" in /*) ;; *) uv="" ;; esac
  find_python
  if [ -z "$uv" ] && ! "$python" -I -c 'import ensurepip, venv' 2>/dev/null; then
    fail "$python cannot make a virtual environment, for it lacks ensurepip; nothing was changed" \
      "install uv, which needs no root, or on Debian and Ubuntu run: sudo apt install python3-venv"
  fi
  choose_source "$script"

  trap clean_up EXIT
  trap interrupted INT
  trap 'exit 143' TERM HUP
  # shellcheck disable=SC2031
  scratch=$(mktemp -d "${TMPDIR:-/tmp}/flexcell.XXXXXX") || fail \
    "cannot make a temporary folder; $kept" "run this outside any sandbox, or set TMPDIR"
  scratch=$(real_path "$scratch")
  fetch_source
  if [ -n "$dry_run" ]; then
    environment=$scratch/environment
  else
    if ! { mkdir -p "$root" "$HOME/.local/bin" && [ -w "$root" ] && [ -w "$HOME/.local/bin" ]; }; then
      fail "cannot write to $root or $HOME/.local/bin; $kept" "run this outside any sandbox, or make those folders writable"
    fi
    wait_for_other_installs
    environment=$(mktemp -d "$root/env.XXXXXX")
  fi

  note "[1/4] Making a private environment for flex, with ${python##*/}"
  said=$(make_environment </dev/null 2>&1) || explain_failure "$said"
  "$environment/bin/python" -I -c 'import flex.install.setup' 2>/dev/null ||
    fail "this script cannot install that version of flex; $kept" "use the install.sh that came with it"
  if [ -n "$checkout" ] && [ -f "$checkout/uv.lock" ]; then lock=$checkout/uv.lock; fi
  "$environment/bin/python" -I -m flex.install.setup --requirement "$requirement" --lock "$lock" --uv "$uv" \
    --previous "$previous" ${upgrade:+"$upgrade"} -- ${1+"$@"}
}

main "${BASH_SOURCE[0]:-}" ${1+"$@"}
exit
}
