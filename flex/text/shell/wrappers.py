"""Looks through the programs that run other commands: `sudo`, `xargs`, `bash -c`, `ssh` and their like."""

from __future__ import annotations

from collections.abc import Iterator

from flex.text.shell import ASSIGNMENT, LONGEST_LINE, SHELLS
from flex.text.shell.call import DEEPEST, Call, TooDeepError, joined
from flex.text.shell.scan import CMD, POSIX, POWERSHELL, Scanner

ALL_SHELLS = (*SHELLS, "ksh", "ash", "fish", "csh", "tcsh", "su")
POWERSHELLS = ("powershell", "pwsh")
ELSEWHERE = "$ELSEWHERE"
"""The folder of a command that runs on another machine or in a container."""

_CONTAINER_OPTIONS = "-e --env -u --user -w --workdir --env-file -v --volume --mount --name -p --network --platform"
# Each wrapper's options that take a value, and the number of its own operands before the command.
_WRAPPERS = {
    "sudo": ("-u -g -h -p -C -D -R -T -U --user --group", 0),
    "doas": ("-u -C", 0),
    "pkexec": ("--user", 0),
    "runuser": ("-u -g", 0),
    "env": ("-u -C --unset --chdir", 0),
    "nice": ("-n", 0),
    "ionice": ("-c -n", 0),
    "timeout": ("-s -k --signal --kill-after", 1),
    "flock": ("-w -E", 1),
    "chroot": ("", 1),
    "taskset": ("", 1),
    "strace": ("-e -o -p", 0),
    "watch": ("-n --interval", 0),
    "xargs": ("-I -J -n -P -L -d -E -s -a", 0),
    "parallel": ("-j -n -I", 0),
    "wsl": ("-d -u", 0),
    "npx": ("-p --package", 0),
    "uvx": ("--from --with", 0),
    "uv run": ("--with --python -p --project --directory --extra --group", 0),
    "conda run": ("-n -p", 0),
    "dotenv": ("-e -f", 0),
    "aws-vault exec": ("", 1),
    "heroku run": ("-a --app", 0),
    "sshpass": ("-p -f", 0),
    "ssh": ("-b -c -D -E -e -F -i -J -L -l -m -O -o -p -R -S -W", 1),
    "kubectl exec": ("-n -c --namespace --container --context", 1),
    "docker exec": (_CONTAINER_OPTIONS, 1),
    "docker run": (_CONTAINER_OPTIONS, 1),
    "podman exec": (_CONTAINER_OPTIONS, 1),
    "docker compose exec": (_CONTAINER_OPTIONS, 1),
    "docker compose run": (_CONTAINER_OPTIONS, 1),
    "docker-compose exec": (_CONTAINER_OPTIONS, 1),
    "docker-compose run": (_CONTAINER_OPTIONS, 1),
}
_PLAIN_WRAPPERS = """time, command, builtin, exec, nohup, setsid, stdbuf, busybox, caffeinate, unbuffer, gsudo, call,
    bunx, pnpx, npm exec, pnpm exec, pnpm dlx, pnpm, yarn dlx, yarn, bundle exec, poetry run, pipenv run, pdm run,
    pipx run, railway run, doppler run, op run, mise exec, python -m, python3 -m, git submodule foreach"""
_WRAPPERS |= {name.strip(): ("", 0) for name in _PLAIN_WRAPPERS.split(",")}
_REMOTE = ("ssh", "kubectl", "docker", "podman", "docker-compose", "heroku")
_LINE_OPTIONS = {"ansible": "-a", "vagrant": "-c", "gcloud": "--command", "script": "-c", "nix-shell": "--run"}
_TAKE_A_LINE = ("ssh", "watch", "parallel", "env", "flock", "git")
_WORDS_PER_CHARACTER, _SPARE_WORDS = 4, 10_000


def possible_commands(line: str, cwd: str | None, syntax: str = POSIX) -> list[Call]:
    """Return each command that the line may run, and each wrapper. Raise `TooDeepError` if that cannot be told."""
    if len(line) > LONGEST_LINE:
        raise TooDeepError
    calls = []
    room = _WORDS_PER_CHARACTER * len(line) + _SPARE_WORDS
    for call in _in_line(line.replace("${IFS}", " "), cwd, syntax, {}, 0):
        # Variables that hold commands can make a short line stand for any number of them.
        room -= 1 + len(call.words) + (len(call.piped_from.words) if call.takes_operands and call.piped_from else 0)
        if room < 0:
            raise TooDeepError
        calls.append(call)
    return calls


def _in_line(line: str, cwd: str | None, syntax: str, variables: dict[str, str], depth: int) -> Iterator[Call]:
    for call in Scanner(line, cwd, syntax, variables, depth).scan():
        yield from _unwrapped(call, variables, depth)


def _unwrapped(call: Call, variables: dict[str, str], depth: int) -> Iterator[Call]:
    if depth > DEEPEST:
        raise TooDeepError
    yield call
    for inner in _wrapped_calls(call):
        if call.program in _TAKE_A_LINE and (call.program == "ssh" or " " in inner.words[0]):
            line = " ".join(inner.words)
            for remote in _in_line(line, inner.cwd, POSIX, variables, depth + 1):
                remote.heredoc = remote.heredoc or call.heredoc
                yield remote
        else:
            yield from _unwrapped(inner, variables, depth + 1)
    line, syntax = _wrapped_line(call)
    if line:
        for inner in _in_line(line, call.cwd, syntax, variables, depth + 1):
            if call.takes_operands and not inner.piped_from:
                inner.piped_from, inner.takes_operands = call.piped_from, True
            yield inner


def _wrapped_calls(call: Call) -> Iterator[Call]:
    if call.program in ("find", "fd"):
        yield from _run_on_found(call)
        return
    program = call.program
    for length in (3, 2, 1):
        name = " ".join([program, *call.words[1:length]])
        if name in _WRAPPERS:
            break
    else:
        if call.program in (*_REMOTE, "oc", "lxc") and "exec" in call.words and "--" in call.words[:-1]:
            yield _inner(call, call.words[call.words.index("--") + 1 :])
        return
    if name == "command" and call.words[1:2] in (["-v"], ["-V"]):
        return
    options, own_operands = _WRAPPERS[name]
    at = len(name.split())
    while at < len(call.words):
        word = call.words[at]
        if word in options.split():
            at += 1
        elif not (word.startswith("-") or ASSIGNMENT.match(word)):
            if not own_operands:
                yield _inner(call, call.words[at:])
                return
            own_operands -= 1
        at += 1
    if name == "ssh":
        yield _inner(call, ["sh"])


def _inner(wrapper: Call, words: list[str]) -> Call:
    call = Call()
    vars(call).update(vars(wrapper))
    call.words = words
    call.takes_operands = wrapper.takes_operands or wrapper.program in ("xargs", "parallel")
    if wrapper.program in _REMOTE:
        call.cwd = ELSEWHERE
    elif wrapper.program == "env" and wrapper.words[1] in ("-C", "--chdir"):
        call.cwd = joined(wrapper.cwd, wrapper.words[2])
    return call


def _run_on_found(find: Call) -> Iterator[Call]:
    words: list[str] | None = None
    for word in [*find.words, ";"]:
        if words is None:
            if word in ("-exec", "-execdir", "-ok", "-x", "-X", "--exec"):
                words = []
        elif word not in (";", "+"):
            words.append(word)
        elif words:
            call = _inner(find, words)
            call.piped_from, call.takes_operands = find, True
            yield call
            words = None


def _wrapped_line(call: Call) -> tuple[str, str]:
    """Return the line that the command hands to a shell, and that shell's syntax."""
    program, arguments = call.program, call.words[1:]
    if program == "eval":
        return " ".join(arguments), POSIX
    if program == "trap":
        return "".join(call.operands[:1]), POSIX
    if program in ("tmux", "screen"):
        return "\n".join(word for word in arguments if " " in word), POSIX
    if program == "start-process":
        return " ".join(call.operands), POWERSHELL
    if program == "alias":
        return "".join(arguments[:1]).partition("=")[2], POSIX
    if program in ("iex", "invoke-expression"):
        return " ".join(call.operands), POWERSHELL
    for rest, option in enumerate(arguments, 1):
        if program in ALL_SHELLS and option.startswith("-") and not option.startswith("--") and "c" in option:
            return next((word for word in arguments[rest:] if word != "--"), ""), POSIX
        if option == _LINE_OPTIONS.get(program):
            return "".join(arguments[rest : rest + 1]), POSIX
        if program == "cmd" and option.lower() in ("/c", "/k", "//c"):
            return " ".join(arguments[rest:]), CMD
        if program in POWERSHELLS and option.lower() in ("-e", "-ec", "-enc", "-encodedcommand"):
            return _decoded("".join(arguments[rest : rest + 1])), POWERSHELL
        if program in POWERSHELLS and option.lower() in ("-c", "-command"):
            return " ".join(arguments[rest:]), POWERSHELL
    if program in POWERSHELLS and call.operands:
        return " ".join(arguments[arguments.index(call.operands[0]) :]), POWERSHELL
    if program in (*ALL_SHELLS, "at") and (not call.operands or "-s" in arguments or program in ("su", "at")):
        return call.input_text(), POSIX
    return "", POSIX


def _decoded(word: str) -> str:
    import binascii

    try:
        return binascii.a2b_base64(word).decode("utf-16-le", "replace")
    except ValueError:
        return ""
