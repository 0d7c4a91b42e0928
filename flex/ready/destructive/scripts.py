"""Danger in what a command is given to run: SQL, a program in its arguments, or whatever was just downloaded."""

from __future__ import annotations

import re
from collections.abc import Iterator

from flex.ready.rules import ASK, Finding, has
from flex.text.shell.call import OUTPUT, Call
from flex.text.shell.wrappers import ALL_SHELLS, POWERSHELLS, possible_commands

_DATABASE_CLIENTS = """psql pgcli mysql mariadb mycli sqlite sqlite3 litecli duckdb sqlcmd invoke-sqlcmd sqlplus usql
    mongo mongosh cqlsh clickhouse clickhouse-client cockroach snowsql snow bq influx cypher-shell trino presto hive
    beeline spark-sql redis-cli turso wrangler supabase prisma pscale heroku rails wp aws gcloud nc""".split()  # noqa: SIM905
_INTERPRETERS = ("python", "node", "ruby", "perl", "php", "deno", "bun", "awk")
_EVALUATORS = (*ALL_SHELLS, *POWERSHELLS, "eval", "source", ".", "iex", "invoke-expression")
_FETCHERS = ("curl", "wget", "fetch", "http", "nc", "ncat", "irm", "iwr", "invoke-webrequest", "invoke-restmethod")
_DECODERS = ("base64", "base32", "xxd", "openssl", "rev")
_EQUAL_COMMANDS = {"tree": ["rm", "-r"], "file": ["rm"], "sql": ["psql", "-c"]}
LONGEST_CALL = 300

# These are compiled only when a command needs them.
_SQL_TEXT = r"'[^'\n]*'|--\s[^\n]*"
_DROPS = r"""(?ix) (?:^(?:-[ce])?|[=("])\s{0,40}(?:
      drop\s+\w+\s+\S
    | truncate\s+[\w"`\[] | alter\s+table\b[^;]{0,300}\bdrop\s+(?!not\b|default\b) | flush(?:all|db)\b )
    | \bdropDatabase\s*\( | \.drop\s*\(\s*\) | \.(?:deleteMany|remove|updateMany)\s*\(\s*(?:\{\s*\}|\))
    | \bdetach\s+delete\b | \.(?:delete|destroy)_all\b"""
_CHANGES_ROWS = r"""(?i)(?:^(?:-[ce])?|[=("])\s{0,40}(?:delete\s+from|update\s+\S+\s+set)\s"""
_NARROWED = r"(?i)\bwhere\s+(?!(?:1\s*=\s*1|true|1|id\s*>=?\s*0|id\s+is\s+not\s+null)\s*$)"
_DELETES_TREE = r"\b(?:rmtree|remove_tree|rm_rf|rm_r|rmSync|rmdirSync|removeSync|fs\.rm)\b"
_DELETES_FILE = r"\b(?:os\.remove|os\.unlink|unlinkSync|File\.delete)\b"
_RUNS_SQL = r"\b(?:execute|executescript|query)\s*\(\s*(?=[\"'])"
_RUNS_DOWNLOAD = r"\b(?:exec|eval)\s*\([^\n]{0,80}\b(?:urlopen|requests\.get|fetch|b64decode)\b"
_STARTS_SHELL = r"\b(?:system|popen|exec|execSync|shell_exec|subprocess\.\w+)\s*\(?\s*"
_LITERAL = r""""([^"\n]*)"|'([^'\n]*)'"""
_NAMES_HERE = r"cwd\(\)|Dir\.pwd"
_DELETES_MATCHES = r"\b(?:unlink|remove)\b[^\n]{0,80}glob\b|glob\b[^\n]{0,80}\b(?:unlink|remove)\b"
_NAMES_HOME = r"Path\.home\(\)|homedir\(\)|Dir\.home|\bHOME\b"


def findings(call: Call) -> Iterator[Finding]:
    if call.program in _DATABASE_CLIENTS and any(map(_loses_data, [*call.words[1:], call.input_text()])):
        yield Finding(ASK, "drops or overwrites data in a database")
    if program := inline_program(call):
        yield from _in_program(_without_long_strings(program))
    if "directory]::delete" in call.program:
        yield Finding(ASK, "deletes a folder for good")
    for source in _sources_of_code(call):
        for word in _programs_of(source):
            if word in _FETCHERS or word == "new-object":
                yield Finding(ASK, "runs code straight from the network, unread")
            elif word in _DECODERS:
                yield Finding(ASK, "runs code that it first decodes, so nobody can read it")
    if call.program in ("nc", "ncat") and has(call.words, "-e", "--exec"):
        yield Finding(ASK, "hands a shell to another machine")
    if call.program in ALL_SHELLS and any(word.startswith("/dev/tcp/") for _, word in call.redirects):
        yield Finding(ASK, "hands a shell to another machine")


def runs_a_download(calls: list[Call]) -> bool:
    """Return whether one command saves a file from the network, and a later one runs it."""
    saved: set[str] = set()
    for call in calls:
        script = call.operands[:1] if _runs_code(call) else call.words[:1]
        is_named_file = _runs_code(call) or "/" in "".join(script)
        if script and is_named_file and script[0].rpartition("/")[2] in saved:
            return True
        if call.program in _FETCHERS:
            names = call.operands + [word for _, word in call.redirects]
            saved.update(name.rpartition("/")[2] for name in names)
            saved.discard("")
    return False


def inline_program(call: Call) -> str:
    """Return the program that an interpreter is given on the line itself."""
    if call.program.rstrip("0123456789.") not in _INTERPRETERS:
        return ""
    if call.program == "awk":
        return " ".join(call.operands)
    for at, word in enumerate(call.words[:-1]):
        if word in ("-c", "-e", "-E", "-r", "-p", "--eval", "eval"):
            return call.words[at + 1]
    return "" if call.operands else call.input_text()


def commands_in_program(call: Call) -> Iterator[Call]:
    """Yield what an inline program plainly deletes or hands to a shell, as commands."""
    program = inline_program(call)
    if not program:
        return
    program = _without_long_strings(program)
    kinds = f"(?P<tree>{_DELETES_TREE})|(?P<file>{_DELETES_FILE})|(?P<sql>{_RUNS_SQL})|{_STARTS_SHELL}(?=[\"'\\[])"
    for found in re.finditer(kinds, program):
        rest = re.split(r"(?<=\));|\n", program[found.end() : found.end() + LONGEST_CALL])[0]
        texts = ["".join(text) for text in re.findall(_LITERAL, rest)]
        if not found.lastgroup:
            yield from possible_commands(" ".join(texts if rest.startswith("[") else texts[:1]), call.cwd)
            continue
        if not texts and re.search(_NAMES_HERE, rest):
            texts = ["."]
        elif re.search(_NAMES_HOME, rest):
            texts = ["/".join(["~", *(text for text in texts if text not in ("HOME", "os"))])]
        equal = Call()
        equal.words, equal.cwd = [*_EQUAL_COMMANDS[found.lastgroup], *texts[:1]], call.cwd
        yield equal


def _in_program(program: str) -> Iterator[Finding]:
    if re.search(_RUNS_DOWNLOAD, program):
        yield Finding(ASK, "runs code that it first downloads or decodes, unread")
    if re.search(_DELETES_MATCHES, program):
        yield Finding(ASK, "deletes every file that a pattern finds")
    if "fork while fork" in program or re.search(r"while (?:True|1):\s*os\.fork", program):
        yield Finding(ASK, "starts processes until the machine stops")


def _without_long_strings(program: str) -> str:
    """Drop triple-quoted strings. A program that edits code holds dangerous calls in its strings."""
    return re.sub(r"(?s)'''.*?'''|\"\"\".*?\"\"\"", "", program)


def _loses_data(sql: str) -> bool:
    sql = re.sub(_SQL_TEXT, " ", sql)
    for statement in sql.split(";"):
        if re.search(_DROPS, statement.strip()):
            return True
        if re.search(_CHANGES_ROWS, statement.strip() + " ") and not re.search(_NARROWED, statement):
            return True
    return False


def _sources_of_code(call: Call) -> list[Call]:
    """Return the commands whose output this one runs as code."""
    if call.program == OUTPUT:
        return call.substituted
    if not _runs_code(call):
        return []
    is_evaluator = call.program in _EVALUATORS
    if call.takes_operands and call.operands == ["{}"]:
        return call.upstream()
    given = call.operands[:1] + [word for sign, word in call.redirects if sign in ("<", "<<<")]
    if any(word.lstrip("(").startswith(OUTPUT) for word in given):
        return call.substituted
    reads_input = not call.operands or call.words[1] in ("-", "/dev/stdin") or (is_evaluator and "-s" in call.words)
    return call.upstream() if reads_input else []


def _runs_code(call: Call) -> bool:
    return call.program in _EVALUATORS or call.program.rstrip("0123456789.") in _INTERPRETERS


def _programs_of(call: Call) -> list[str]:
    """Return its program, and behind a wrapper such as `sudo` the words that may be the real one."""
    if call.program in ("sudo", "env", "timeout"):
        return call.words[1:4]
    return [call.program]
