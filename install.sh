#!/usr/bin/env bash
# Installs or upgrades flex for this user, then runs `flex install` with the given arguments.
# See docs/getting-started.md.
# Written for bash 3.2, which macOS ships.

# Bash reads all of these braces before it runs any of it, so a download that is cut off does nothing.
{
# A publisher fills this in with a git URL or the URL of a wheel.
DEFAULT_SOURCE=""
# The last Python 3 that onnxruntime is known to have a build for, as in pyproject.toml.
NEWEST_WITH_VECTORS=14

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

# Sets $python to an interpreter outside any virtual environment, which its owner might delete.
find_python() {
  local newest name candidate
  for newest in "$NEWEST_WITH_VECTORS" 99; do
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
  "$python" -I -c 'import os, sys; print(os.path.realpath(os.path.expanduser(sys.argv[1])))' "$1"
}

file_url() {
  "$python" -I -c 'import pathlib, sys; print(pathlib.Path(sys.argv[1]).as_uri())' "$1"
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

# Sets $extras. An upgrade keeps the installed version's, or a server would not come back after it.
choose_extras() {
  extras=${FLEX_EXTRAS-$(cat "$root/current/extras" 2>/dev/null || true)}
  case "$extras" in
    "" | team) ;;
    *) fail "flex has no extra '$extras'; nothing was changed" "set FLEX_EXTRAS to team, or to nothing" ;;
  esac
}

# Sets $packages and $package_urls to the user's own. An upgrade keeps those too, or their cells would stop syncing.
choose_packages() {
  local rest path
  rest=${FLEX_PACKAGES-$(cat "$root/current/packages" 2>/dev/null || true)}:
  packages="" package_urls=()
  while [ -n "$rest" ]; do
    path=${rest%%:*} rest=${rest#*:}
    [ -n "$path" ] || continue
    path=$(real_path "$path")
    [ -e "$path" ] || fail "there is no package at $path; nothing was changed" \
      "set FLEX_PACKAGES to the folders or wheels of your sources, or to nothing"
    package_urls+=("$(file_url "$path")")
    # Kept relative to the home folder, which may move.
    case "$path" in "$HOME"/*) path="~${path#"$HOME"}" ;; esac
    packages=${packages:+$packages:}$path
  done
}

# Sets $requirement, and $checkout when the source is a folder. Never a bare name: on PyPI that is someone else's.
fetch_source() {
  local path package="flexcell${extras:+[$extras]}"
  path=$(real_path "$source")
  if [ ! -e "$path" ]; then
    case "$source" in
      *://*.whl | *://*.whl[?#]* | *://*.tar.gz | *://*.zip)
        requirement="$package @ $source"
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
  requirement="$package @ $(file_url "$path")"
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
  "$python" -I -c '
import fcntl, sys
try:
    fcntl.flock(9, fcntl.LOCK_EX | fcntl.LOCK_NB)
except BlockingIOError:
    print("Waiting for another install of flex to end...", file=sys.stderr)
    fcntl.flock(9, fcntl.LOCK_EX)
'
}

locked_versions() {
  "$python" -I -c '
import sys, tomllib
with open(sys.argv[1], "rb") as lock:
    for package in tomllib.load(lock)["package"]:
        if "registry" in package["source"]:
            markers = " or ".join("(%s)" % marker for marker in package.get("resolution-markers", ()))
            print(package["name"] + "==" + package["version"] + (markers and "; " + markers))
' "$1"
}

install_package() {
  if [ -n "$uv" ]; then
    TMPDIR=$scratch "$uv" pip install --quiet --compile-bytecode --python "$environment/bin/python" \
      --reinstall-package flexcell "$@"
  else
    TMPDIR=$scratch "$environment/bin/python" -I -m pip install --quiet --no-compile --no-user --no-input \
      --disable-pip-version-check "$@" || return
    # Compiling is most of pip's time, and pip does it on one core. Like pip, go on past a file that does not compile.
    "$environment/bin/python" -I -m compileall -qq -j 0 "$environment/lib" >/dev/null 2>&1 || true
  fi
}

# A subshell, away from the current folder's settings and from variables that would send the files elsewhere.
build_environment() (
  cd "$scratch" || exit
  unset PYTHONPATH PYTHONHOME PYTHONPYCACHEPREFIX PYTHONDONTWRITEBYTECODE PYTHONOPTIMIZE VIRTUAL_ENV CONDA_PREFIX
  unset PIP_TARGET PIP_PREFIX PIP_ROOT PIP_PYTHON
  if [ -n "$dry_run" ]; then export PIP_NO_CACHE_DIR=1 UV_NO_CACHE=1; fi
  if [ -n "$uv" ]; then
    # uv looks upwards for settings, and anyone can write to /tmp.
    : >uv.toml
    TMPDIR=$scratch "$uv" venv --quiet --no-project --python "$python" "$environment" || exit
  else
    "$python" -I -m venv "$environment" || exit
  fi
  printf '%s' "$extras" >"$environment/extras" || exit
  printf '%s' "$packages" >"$environment/packages" || exit
  # In one step, so that a package which requires flexcell gets this one.
  set -- "$requirement" ${package_urls[@]+"${package_urls[@]}"}
  if ! (try_python "$python" "$NEWEST_WITH_VECTORS"); then
    install_package --only-binary :all: 'onnxruntime>=1.20' 'numkong>=7.8,<8' 2>/dev/null ||
      note "onnxruntime has no build for this Python, so flex will search by keywords alone. To search by meaning too,
install Python 3.$NEWEST_WITH_VECTORS (\`uv python install 3.$NEWEST_WITH_VECTORS\`) and run this again."
  fi
  if [ -n "$checkout" ] && [ -f "$checkout/uv.lock" ] && locked_versions "$checkout/uv.lock" >locked.txt; then
    if install_package --constraint locked.txt "$@" 2>/dev/null; then exit 0; fi
    note "The locked versions of flex's dependencies did not install; trying the newest that fit."
  fi
  install_package "$@"
)

clean_up() {
  if [ -n "$environment" ] && ! [ "$environment" -ef "$root/current" ]; then rm -rf "$environment"; fi
  if [ -n "$scratch" ]; then rm -rf "$scratch"; fi
  environment="" scratch=""
}

main() {
  local script=$1 argument command kept="nothing was installed" upgrade=""
  shift
  dry_run="" scratch="" environment="" checkout=""
  for argument in ${1+"$@"}; do
    case "$argument" in
      -h | --help) usage && return ;;
      --dry-run) dry_run=yes ;;
    esac
  done
  case "${HOME:-}" in /*) ;; *) fail "HOME is not an absolute path" "set HOME to your home folder" ;; esac
  root=$HOME/.local/share/flexcell
  if [ -e "$root/current" ]; then kept="the installed version is unchanged"; fi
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
  choose_extras
  choose_packages

  trap clean_up EXIT
  trap 'exit 130' INT
  trap 'exit 143' TERM HUP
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

  note "Installing flex and its dependencies for ${python##*/}. This can take a minute or two..."
  build_environment </dev/null >&2 ||
    fail "could not install flex's packages; $kept" "see the error above, check the network, and run this again"
  command=$("$environment/bin/python" -I -m flex.install.activate ${dry_run:+"--dry-run"} </dev/null) ||
    fail "the new version could not be put in place; $kept" "see the error above, and run this again"

  if [ -n "$dry_run" ]; then
    "$command" install ${upgrade:+"$upgrade"} ${1+"$@"}
  else
    clean_up
    # A background service must not inherit the lock.
    exec "$command" install ${upgrade:+"$upgrade"} ${1+"$@"} 9>&-
  fi
}

main "${BASH_SOURCE[0]:-}" ${1+"$@"}
exit
}
