"""Credentials in HTTP headers, URLs and connection strings."""

from flex.text.redact import sentences, values
from flex.text.redact.names import Secrecy
from flex.text.redact.rule import Rule, Span, before, pattern

_TO_VALUE = r"""[\\"'\]]{0,9}+ \ ?(?:=>|[:=]|(?<=["']),) \ {0,40}+ \[? (?:\\{0,7}+["'`])?"""
_AUTHORIZATION = pattern(rf"""(?i) authorization {_TO_VALUE}
    (?: (?P<list>digest|oauth|aws4-hmac-sha256|signature)\ (?=\w+=)
      | (?:basic|bearer|token|bot|negotiate|ntlm|[a-z-]{{0,12}}key|ssws)\ +)
""")
_BEARER = pattern(r"(?i)bearer(?:\ {1,8}+|%20)")
_COOKIE = pattern(rf"(?i)cookie(?:{_TO_VALUE} | \ \\{{0,7}}[\"'] | (?<=--cookie)\ )(?=[\w.%-]{{1,100}}+=[^\s=$<{{])")
# A quote straight after `=` opens a cookie's value; any other ends the header.
_HEADER_END = pattern(
    r"""[\r\n`] | \\{1,8}+[nr] | (?<![=\\])\\{0,8}+["'](?![;,]\ [\w-]{1,40}=) | (?<![;,])\ (?!\w{1,4}[ :]) | \Z"""
)
_USER_AND_PASSWORD = pattern(r"""(?i)auth\ ?=?\ ?\(\\{0,7}["'][^\s"']{1,100}+["'],\ ?(?=\\{0,7}["'])""")


def _authorization(text: str, at: int) -> Span | None:
    if pair := _USER_AND_PASSWORD.match(text, at):
        return values.secret_at(text, pair.end(), Secrecy.CERTAIN)
    if not (header := _AUTHORIZATION.match(text, at)):
        return None
    start = header.end()
    if header["list"]:
        return _rest_of_header(text, start)
    next_word = text[start : values.bare_end(text, start, start + 20)].lower()
    if next_word in ("header", "auth", "scheme", "and", "or"):
        return None
    return values.secret_at(text, start, Secrecy.CERTAIN)


def _bearer(text: str, at: int) -> Span | None:
    scheme = _BEARER.match(text, at)
    return values.secret_at(text, scheme.end(), Secrecy.LIKELY) if scheme else None


def _cookie(text: str, at: int) -> Span | None:
    header = _COOKIE.match(text, at)
    return _rest_of_header(text, header.end()) if header else None


def _rest_of_header(text: str, start: int) -> Span | None:
    end = _HEADER_END.search(text, start)
    return (start, end.start()) if end else None


_URL = pattern(r"""
    :\\?/\\?/
    (?: [^\s:/"'<>\[\\]{0,128}+ : (?!\d{1,5}+(?:[/?\#,]|\\/))
        # People paste passwords unescaped, so take the last @ before the path, or failing that the first there is.
        (?P<password> [^\s/"'`<>]{1,256}(?=@[\w\[$<{%/]) | [^\s@"'`<>]{1,128}+(?=@[\w\[$])
                    | [^\s/"'`<>@:]{256,4000}+(?=@) )
      | (?P<user> [\w-]{20,512}+) (?=@)
      | (?: hooks\.slack\.com/(?:services|workflows|triggers)/ | (?:\w{1,10}\.)?discord(?:app)?\.com/api/webhooks/
          | [\w-]{1,60}+\.webhook\.office\.com/ | hooks\.zapier\.com/hooks/catch/ )
        (?P<webhook> [\w/@-]{20,}+)
    )
""")


def _url(text: str, at: int) -> Span | None:
    if not (url := _URL.match(text, at)) or not (part := url.lastgroup):
        return None
    if part == "user":
        return url.span(part) if values.is_secret(url[part], Secrecy.LIKELY) else None
    return None if _is_stand_in(url[part]) else url.span(part)


def _is_stand_in(password: str) -> bool:
    return values.is_placeholder(password[: values.SAMPLE])


_PGPASS = pattern(r"""
    :(?:\*|\d?543\d|6432|6543|25060|26257|(?P<unusual>\d{4,5})) (?::(?:\*|[A-Za-z_][\w.@-]{0,62}+)){2}
    :(?P<password>(?:\\{1,8}+(?![nr"'])[^\s]|[^\s:"'`\\]|["'`](?=\w)){1,200}) (?=[\s"'`]|\\{1,8}+[nr"']|\Z)
""")
_PGPASS_HOST = pattern(r"""(?:\A|[\s"'`→+]|\\[nt])(?:\*|[\w./-]{1,253}+)\Z""")


def _pgpass(text: str, at: int) -> Span | None:
    line = _PGPASS.match(text, at)
    if not line or not _PGPASS_HOST.search(before(text, at, 300)) or _is_stand_in(line["password"]):
        return None
    # With any other port, a line from grep or a compiler looks much the same.
    if line["password"] == "password" or (line["unusual"] and not sentences.looks_like_password(line["password"])):
        return None
    return line.span("password")


_GO_DSN = pattern(r"""(?<![\w-])[\w-]{1,64}+:([^\s"'`]{1,128})\Z""")


def _go_dsn(text: str, at: int) -> Span | None:
    found = _GO_DSN.search(before(text, at, 160).rpartition(" ")[2])
    return (at - len(found[1]), at) if found and not _is_stand_in(found[1]) else None


_PARAMETER = pattern(r"(?i)(?:sig|signature|code|sid|sessionid|jwt)=([\w%+/=.~-]{16,}+)")


def _parameter(text: str, at: int) -> Span | None:
    lead = before(text, at, 20).encode("ascii", "replace").decode().lower()
    name = next(name for name in ("signature", "sessionid", "sig", "code", "sid", "jwt") if lead.endswith(name))
    if not lead.removesuffix(name).endswith(("?", "&", ";", "-amz-", "-goog-", "access", ";j")):
        return None
    found = _PARAMETER.match(text, at - len(name), at + values.SAMPLE)
    return values.secret_at(text, at + 1, Secrecy.LIKELY) if found else None


RULES = (
    Rule(rb"auth(?:orization| ?=? ?\()", _authorization),
    Rule(rb"bearer[ %]", _bearer),
    Rule(rb"cookie[\\\"'\]]{0,9}+(?:[:=,]| [=\"'\\]|(?<=--cookie) )", _cookie),
    # Each anchor costs a pass over all text, so `.pgpass` shares this one.
    Rule(
        rb":[\\/*1-9](?:(?<=/)\\?/|(?<=\\)/\\?/|(?:(?<=\*)|[0-9]{3,4}+):[a-z_*][\w.@-]{0,62}+:)",
        lambda text, at: _url(text, at) or _pgpass(text, at),
    ),
    Rule(rb"@(?:tcp|unix)\(", _go_dsn),
    Rule(rb"=(?:(?<=sig=|sid=|jwt=)|(?<=code=)|(?<=signature=|sessionid=))", _parameter),
)
