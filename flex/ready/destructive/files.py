"""Commands whose danger lies in the files that they name: deleting, overwriting, moving, and changing permissions."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise, takewhile

from flex.ready.destructive.places import DEVICE, DISPOSABLE, PRECIOUS, SYSTEM, VITAL, Places, is_disposable_name
from flex.ready.rules import ASK, DENY, Finding, has
from flex.text.shell.call import OUTPUT, Call

_CMD_DELETERS = ("del", "erase", "rd", "rmdir")
_DELETERS = (*_CMD_DELETERS, "rm", "grm", "unlink", "remove-item", "ri")
_THOROUGH_DELETERS = ("rimraf", "shred", "srm", "wipe", "sdelete")
_LISTERS = ("ls", "echo", "get-childitem", "gci", "dir", "get-item")
_COPIERS = ("cp", "mv", "install", "ln", "copy-item", "move-item")
_EMPTY_SOURCES = ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom")
_NAME_TESTS = ("-name", "-iname", "-path", "-ipath", "-filter", "-include")
_OPEN_MODES = ("777", "0777", "666", "0666", "a+rwx", "ugo+rwx", "a=rwx", "o+w", "a+w", "o+rwx", "go+w")
_CLOSED_MODES = ("0", "000", "0000", "a-rwx", "ugo-rwx", "a-r", "a-x", "-rwx")


def findings(call: Call, places: Places) -> Iterator[Finding]:
    program = call.program
    is_hidden_rm = program.startswith("$") and call.words[1:2] in (["-rf"], ["-fr"])
    if program in _DELETERS or program in _THOROUGH_DELETERS or is_hidden_rm:
        yield from _deleting(call, places)
    elif program == "find" and "-delete" in call.words:
        yield from _deleting_listed(call, places)
    elif program in ("chmod", "chown", "chgrp", "chattr"):
        yield from _changing_permissions(call, places)
    elif program in ("mv", "move-item"):
        yield from _moving(call, places)
    elif (program == "tar" and "--remove-files" in call.words) or (program == "gzip" and has(call.words, "-r")):
        yield Finding(ASK, "deletes the files that it packs")
    elif program == "rsync" and has(call.words, "--del*", "--remove-source-files") and not has(call.words, "-n"):
        for word in call.operands[-1:]:
            if places.kinds(word, call.cwd) != {DISPOSABLE}:
                yield Finding(ASK, f"deletes files while it copies to {word}")
    yield from _overwriting(call, places)


def _deleting(call: Call, places: Places) -> Iterator[Finding]:
    is_recursive = call.program in _THOROUGH_DELETERS or any(map(_means_recursive, call.words[1:]))
    targets = [word for word in _paths(call) if word != "{}"]
    if source := call.piped_from if call.takes_operands or not targets else None:
        yield from _deleting_listed(source, places)
    for word in targets:
        kinds = places.kinds(word, call.cwd)
        is_many = is_recursive or "*" in word or OUTPUT in word
        if DEVICE in kinds or (VITAL in kinds and is_many):
            yield Finding(DENY, f"deletes {word}, which the machine or its user cannot do without")
        elif kinds & {SYSTEM, PRECIOUS}:
            yield Finding(ASK, f"deletes {word}, which may have no other copy")
        elif kinds != {DISPOSABLE} and (is_many or (call.program != "rmdir" and places.is_far(word, call.cwd))):
            yield Finding(ASK, f"deletes {word} for good, and that is not known to be temporary or built")


def _means_recursive(word: str) -> bool:
    lower = word.lower()
    if lower == "/s" or lower.startswith(("/s/", "/q/s", "--r", "-rec")):
        return True
    # PowerShell's -Force and -ErrorAction are no clusters of letters.
    return word.startswith("-") and "r" in lower and not lower.strip("-rfvidpx")


def _paths(call: Call) -> list[str]:
    """Return a command's operands, without cmd's switches and the values of options that name no file."""
    paths: list[str] = []
    for before, word in pairwise(call.words):
        is_switch = call.program in _CMD_DELETERS and word[:1] == "/" and word[2:3] in ("", "/", ":") and word[1:]
        is_value = before.lower() in ("-erroraction", "-ea", "-exclude", "-value", "-encoding", "-filter", "-include")
        is_size = call.program in ("truncate", "shred") and before in ("-s", "--size", "-n")
        if word and not (word.startswith("-") or is_switch or is_value or is_size):
            paths += [word] if "{" in word else filter(None, word.split(","))
    return paths


def _deleting_listed(last: Call, places: Places) -> Iterator[Finding]:
    """Judge the deletion of whatever a command, or the pipe that it ends, lists."""
    source = [last, *last.upstream()][-1]
    arguments = source.words[1:]
    names = []
    for before, test, value in zip(source.words, arguments, arguments[1:], strict=False):
        if test.lower() in _NAME_TESTS and before not in ("!", "-not"):
            names.append(value.rstrip("/*").rpartition("/")[2])
    if source.program == "find":
        starts = list(takewhile(lambda word: not word.startswith(("-", "(", "!")), arguments)) or ["."]
    elif source.program in _LISTERS:
        starts = _paths(source) or ["."]
    else:
        starts = [OUTPUT]
    kinds = {kind for start in starts for kind in places.kinds(start + "/x" * bool(names), source.cwd)}
    is_litter = "-empty" in arguments or (bool(names) and all(map(is_disposable_name, names)))
    if VITAL in kinds:
        yield Finding(DENY, f"deletes what is in {' '.join(starts)}")
    elif kinds != {DISPOSABLE} and (SYSTEM in kinds or "/" in starts or not is_litter):
        yield Finding(ASK, f"deletes whatever `{source.program}` lists")


def _moving(call: Call, places: Places) -> Iterator[Finding]:
    operands = call.operands
    for word in operands[:-1]:
        kinds = places.kinds(word, call.cwd)
        if VITAL in kinds or operands[-1] == "/dev/null":
            yield Finding(DENY, f"moves {word} out of its place")
        elif SYSTEM in kinds or word.rstrip("/") == ".git":
            yield Finding(ASK, f"moves {word} out of its place")


def _changing_permissions(call: Call, places: Places) -> Iterator[Finding]:
    is_recursive = has(call.words[1:], "-R", "--recursive") or call.takes_operands
    mode, *targets = call.operands or [""]
    is_chmod = call.program == "chmod"
    is_setuid = is_chmod and ("+s" in mode or (len(mode) == 4 and mode[0] in "46"))
    if call.takes_operands and call.piped_from:
        targets = call.piped_from.operands[:1]
    for word in targets or [mode]:
        kinds = places.kinds(word, call.cwd)
        if VITAL in kinds and is_recursive:
            yield Finding(DENY, f"changes the permissions of everything in {word}")
        elif kinds & {VITAL, DEVICE} or (SYSTEM in kinds and not _is_routine(mode, is_recursive)):
            yield Finding(ASK, f"changes the permissions of {word}")
        elif kinds == {DISPOSABLE} and not is_setuid:
            continue
        elif is_setuid or (is_chmod and mode in (*_OPEN_MODES, *_CLOSED_MODES)):
            yield Finding(ASK, f"sets {word} to the mode {mode}")
        elif is_recursive and not is_chmod and (mode.startswith(("root", "nobody")) or word.startswith("/")):
            yield Finding(ASK, f"gives everything in {word} to {mode}")


def _is_routine(mode: str, is_recursive: bool) -> bool:
    """Return whether this makes one program runnable or one key private."""
    return not is_recursive and mode in ("+x", "u+x", "a+x", "755", "600", "0600", "700", "0700", "400")


def _overwriting(call: Call, places: Places) -> Iterator[Finding]:
    replaced, emptied = _written(call)
    wiped = set(emptied)
    for word in replaced + emptied:
        kinds = places.kinds(word, call.cwd)
        if DEVICE in kinds:
            yield Finding(DENY, f"writes straight to the device {word}")
        elif SYSTEM in kinds:
            yield Finding(ASK, f"overwrites {word}")
        elif word in wiped and kinds != {DISPOSABLE}:
            yield Finding(ASK, f"wipes what {word} holds")
        elif PRECIOUS in kinds and call.program not in _COPIERS and "/hooks/" not in word:
            yield Finding(ASK, f"overwrites {word}")


def _is_closed_to_adding(word: str) -> bool:
    """Adding to a dotfile is how tools are set up. Adding to these gives access away, or spoils a disk."""
    return word.startswith(("/etc/", "/dev/")) or word.endswith("/authorized_keys")


def _written(call: Call) -> tuple[list[str], list[str]]:
    """Return the files whose content is replaced, and those that are left with nothing of use."""
    program, operands = call.program, call.operands
    replaced = [word for sign, word in call.redirects if sign.lstrip("12&") in (">", ">|")]
    replaced += [word for sign, word in call.redirects if sign.endswith(">>") and _is_closed_to_adding(word)]
    prints_nothing = program in ("", ":", "true") or (program in ("echo", "printf") and not operands)
    if (prints_nothing and not call.piped_from) or (program == "cat" and set(operands) & set(_EMPTY_SOURCES)):
        return [], replaced
    if program in ("truncate", "clear-content", "clc"):
        return replaced, _paths(call)
    if program == "dd":
        targets = [word[3:] for word in operands if word.startswith("of=")]
        wipes = any(f"if={source}" in operands for source in _EMPTY_SOURCES) and not has(operands, "count=*")
        return (replaced, targets) if wipes else (replaced + targets, [])
    if program in _COPIERS and len(operands) > 1:
        if operands[0] in _EMPTY_SOURCES:
            return replaced, operands[-1:]
        if not has(operands[-1:], "*/bin/*", "*/bin", "*.bak", "*.backup"):
            replaced.append(operands[-1])
        if has(operands[-1:], "/etc", "/etc/", "/boot", "/boot/"):
            replaced.append(operands[-1] + "/" + operands[0].rstrip("/.").rpartition("/")[2])
    elif program == "tee":
        is_adding = has(call.words, "-a", "--append")
        replaced += [word for word in operands if not is_adding or _is_closed_to_adding(word)]
    elif program in ("set-content", "out-file"):
        replaced += _paths(call)[:1]
    elif program == "tar" and has(call.words[1:2], "c*", "-c"):
        replaced += [word for word in operands[:2] if word.startswith("/dev/")]
    elif program == "ssh-keygen" and has(call.words, "-N", "-t"):
        replaced += [word for before, word in pairwise(call.words) if before == "-f"]
    elif program == "sed" and has(call.words, "-i", "-i.*"):
        if operands and operands[0] in ("d", "1,$d", "/.*/d", "s/.*//", "s/.*//g"):
            return replaced, operands[1:]
        replaced += [word for word in operands[1:] if word.startswith(("/etc/", "/boot/"))]
    return replaced, []
