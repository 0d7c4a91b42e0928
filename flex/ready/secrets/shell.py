"""Finds the files that a shell command reads, as opposed to those that it merely names."""

from __future__ import annotations

import re
from itertools import pairwise

from flex.ready.destructive.scripts import inline_program
from flex.text.shell.call import Call

_READERS = """cat tac nl head tail less more bat batcat view vi vim nano emacs code open strings xxd od hexdump base64
    base32 cut sort uniq tr rev paste column fold diff comm dd tar zip 7z gzip zcat openssl sqlite3 curl wget http nc
    pbcopy xclip type get-content gc import-csv compress-archive certutil""".split()  # noqa: SIM905
_SEARCHERS = """grep egrep fgrep rg ag ack sed awk gawk jq yq findstr select-string sls""".split()  # noqa: SIM905
_COPIERS = ("cp", "scp", "rsync", "copy", "xcopy", "copy-item")
_SKIPPED_VALUES = """-e --regexp -A -B -C -m -t --type --exclude --exclude-dir --cacert --cert --key -o --output -out
    -keyout -H --header -pattern""".split()  # noqa: SIM905
_READS_A_FILE = r"""(?:open|read\w{0,20}|Path|file_get_contents|expanduser|dotenv_values)\(\s*["']([^"'\n]+)["']"""
_SHOW_VARIABLES = ("env", "printenv", "set")


def files_read(call: Call, *, shows_variables: bool) -> list[str]:
    """Return the words that name what the command shows, copies or sends."""
    program = call.program
    words = [word for sign, word in call.redirects if sign == "<"]
    if program in _SEARCHERS:
        has_pattern_option = any(word.lower() in ("-e", "--regexp", "-pattern") for word in call.words)
        lists_names = any(word in ("-l", "-q", "-c", "--files") for word in call.words) and "grep" in program
        if not (lists_names or "--files" in call.words):
            words += _operands(call)[0 if has_pattern_option else 1 :]
            words += [word.partition("=")[2] for word in call.words if word.startswith("--include=")]
    elif program in _READERS:
        words += [word.rpartition("@")[2].rpartition("=")[2] for word in _operands(call) if "://" not in word]
        words += [word.partition("=")[2] for word in call.words if word.startswith("--post-file=")]
    elif program in _COPIERS:
        words += _operands(call)[:-1]
    elif program == "git" and call.operands[:1] in (["show"], ["cat-file"]):
        words += [word.partition(":")[2] for word in call.operands]
    elif program in ("source", ".") and shows_variables:
        words += call.operands[:1]
    elif text := inline_program(call):
        words += re.findall(_READS_A_FILE, text)
    if call.takes_operands and call.piped_from and program in (*_READERS, *_SEARCHERS, *_COPIERS):
        words += [word for before, word in pairwise(call.piped_from.words) if before not in ("-path", "-v")]
    return [word for word in words if _may_be_a_file(word, program)]


def shows_variables(calls: list[Call]) -> bool:
    """Return whether a line prints its environment, and so whatever it has loaded into it."""
    return any(call.program in _SHOW_VARIABLES and len(call.words) == 1 for call in calls)


def _operands(call: Call) -> list[str]:
    skipped = _SKIPPED_VALUES if call.program not in ("cat", "cp", "tar", "base64") else ["--exclude"]
    operands = []
    for before, word in pairwise(call.words):
        is_glob = before in ("-g", "--glob")
        if not (word.startswith("-") or before in skipped or (is_glob and call.program == "rg")):
            operands.append(word)
    return operands


def _may_be_a_file(word: str, program: str) -> bool:
    # Given to a search, a bare `secrets` or `credentials` is a package of source code.
    is_package = program in _SEARCHERS and word.rstrip("/").rpartition("/")[2] in ("secrets", "credentials")
    return bool(word) and "\n" not in word and not (is_package and "/." not in word)
