"""Passwords that only the command around them gives away: `mysql -pX`, `curl -u me:X`, `IDENTIFIED BY 'X'`."""

from flex.text.redact import values
from flex.text.redact.names import Secrecy
from flex.text.redact.rule import WORD_START, Rule, Span, before, pattern

_USER = r"""[ =]?\\{0,7}+["']?[^\s:"']{0,100}+:(?!/)"""
_FLAGS = [
    (pattern(flag), pattern(rf"{WORD_START}(?:{programs})\b(?:[^\n|;&]|(?<=\\)\n){{0,400}}\Z"))
    for flag, programs in (
        (rf"(?:-[a-zA-Z]{{0,4}}[uU]|--(?:proxy-)?user){_USER}", "curl"),
        (rf"(?:-a|--auth){_USER}", "https?(?!:)|xh"),
        (r"-b\ (?=\S{1,100}=)", "curl"),
        (r"-p(?=\S)", r"mysql\w{0,6}|mariadb|7za?|sshpass"),
        (r"-p\ ", r"(?:docker|podman|az|oc|cf|registry|skopeo)\ login|mongo\w{0,7}"),
        (r"-P\ ", "sqlcmd|bcp|zip|unzip|mosquitto_[ps]ub|ipmitool"),
        (r"-a\ ", "(?:redis|valkey)-cli"),
        (r"-w\ ", r"ldap\w{3,6}|add-(?:generic|internet)-password"),
        (r"(?:-b|--body)\ ", r"gh\ secret\ set"),
        (r"-[NP]\ ", "ssh-keygen"),
        (r"""-U\ ?\\{0,7}+["']?[^\s%"']{1,100}+%""", "smbclient|rpcclient"),
        (r"-u\ [^\s,]{1,100}+,", "lftp"),
        (r"--from-literal[ =][\w.-]{1,100}+=", r"create\ secret"),
        (r"-pass(?:in|out)?\ pass:", "openssl"),
    )
] + [(pattern(r"-p\ "), pattern(rf"{WORD_START}sshpass\ \Z"))]


def _flag(text: str, at: int) -> Span | None:
    for flag, command in _FLAGS:
        if (found := flag.match(text, at)) and command.search(before(text, at, 400)):
            start = found.end()
            return None if text.startswith("-", start) else values.secret_at(text, start, Secrecy.CERTAIN)
    return None


_ECHO = pattern(WORD_START + r"(?:echo|printf)\ (?:-n\ )?(?=\S{1,200}\ ?\|[^|\n]{0,160}\Z)")


def _piped(text: str, at: int) -> Span | None:
    lead = before(text, at, 380)
    echo = _ECHO.search(lead)
    return values.secret_at(text, at - len(lead) + echo.end(), Secrecy.CERTAIN) if echo else None


_IDENTIFIED = pattern(r"""(?i)identified\ (?:with\ \w{1,40}\ )?by\ (?=\\{0,7}["'])""")
_SQL_USER = pattern(r"(?i)\b(?:user|grant|role)\b|@")


def _identified(text: str, at: int) -> Span | None:
    clause = _IDENTIFIED.match(text, at)
    # Prose says "identified by" too, but names no user before it.
    if not clause or (clause[0].islower() and not _SQL_USER.search(before(text, at, 200))):
        return None
    return values.secret_at(text, clause.end(), Secrecy.CERTAIN)


_POSITIONAL = pattern(r"""(?i)
    passwd(?<=htpasswd)\ -(?=[a-z]{0,5}b)(?:(?=[a-z]{0,5}n)[a-z]{1,6}+|[a-z]{1,6}+\ \S{1,200}+)\ \S{1,100}+[ ]
  | -securestring\ (?:-string\ )?(?=\\{0,7}["'])
""")
_CHPASSWD = pattern(WORD_START + r"""echo\ \\{0,7}["']?[\w.-]{1,64}+:(?=\S{1,200}\ ?\|\ ?(?:sudo\ )?ch\Z)""")


def _positional(text: str, at: int) -> Span | None:
    lead = before(text, at, 300)
    if lead.endswith("ch") and (echo := _CHPASSWD.search(lead)):
        return values.secret_at(text, at - len(lead) + echo.end(), Secrecy.CERTAIN)
    command = _POSITIONAL.match(text, at)
    return values.secret_at(text, command.end(), Secrecy.CERTAIN) if command else None


_ORACLE = pattern(r"""
    (?: (?:sqlplus|sqlldr|sqlcl)\ (?:-\w{1,9}\ ){0,3}(?:userid=)?["']? | oracle:thin: ) [A-Za-z][\w$\#]{0,60}+ /
    (?P<password>[^\s@"'`\\/]{1,128}+)
""")


def _oracle(text: str, at: int) -> Span | None:
    """Find the password in `sqlplus scott/tiger@db`."""
    login = _ORACLE.search(text, max(0, at - 12), at + 250)
    if not login or login.start() > at:
        return None
    if values.is_placeholder(login["password"]) or login["password"] == "password":
        return None
    return login.span("password")


def _handed_over(text: str, at: int) -> Span | None:
    """Find a password given by position or by a pipe. One rule does both, as each anchor costs a pass."""
    return _positional(text, at) or _piped(text, at)


RULES = (
    Rule(rb"-(?<=\s-)(?:[a-z]{0,4}u|p|[abnw] |-user|-proxy-user|-auth|-body|-from-literal)", _flag),
    Rule(rb"passwd(?<=chpasswd|htpasswd)", _positional),
    Rule(rb"-(?:-password-stdin|-with-token|s(?<=sudo -s) |securestring )", _handed_over),
    Rule(rb"identified [bw]", _identified),
    Rule(rb":thin:", _oracle),
    Rule(rb"ql(?:plus|ldr|cl) ", _oracle),
)
