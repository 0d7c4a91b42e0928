"""How strongly a name says that its value is a secret."""

import enum
import functools
import re

from flex.text.redact.rule import word_set


class Secrecy(enum.IntEnum):
    NONE = 0
    POSSIBLE = 1
    """`key`, `token_for_ci`: only a long random value is one."""
    LIKELY = 2
    """`token`, `auth`: a value that does not read as words is one."""
    CERTAIN = 3
    """`password`, `api_key`: any literal is one."""


LONGEST = 100
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_NOUN = re.compile(
    r"(.*?)(passwor[dt]|passwd|passphrase|passcode|pass|pwd?|psk|secret|token|key|authorization|auth|credential|cred|cookie)(s?)"
)
_GRANTS_ACCESS = word_set("""
    api access secret private priv auth oauth bearer refresh session client app bot admin master signing encryption
    encrypt license licence account subscription shared preshared service deploy personal webhook jwt hmac aes
    consumer application security github gitlab gh npm slack vault
""")
_HARMLESS = word_set("""
    public pub publishable primary foreign sort partition cache idempotency page next continuation cursor cancellation
    cancel sync eos bos pad unk sep cls mask max min num has is use show hide allow by com sur first second single
    multi render low high mon tur hot row object host
""")
_STILL_THE_VALUE = word_set("""
    prod production dev development staging stage test live local old new current base value val str string plain
    plaintext raw hex b data primary secondary confirmation confirm v
""")
_ABOUT_THE_VALUE = word_set("""
    id ids file path dir url uri endpoint name names type kind count length len size limit hash sha digest fingerprint
    field label prompt policy env var ref arn prefix pattern regex re at time ttl expiry usage error method mode
    provider source helper stdin algorithm encoder hasher hashing scheme format encoding version
""")


_OF_A_FORM = word_set("forgot forgotten invalid wrong incorrect enter change reset weak missing empty no bad expired")
"""Before a password or a token, these mostly name a message to the user."""


def is_about_the_value(rest: str) -> bool:
    """Return whether a name that ends so, such as `password_file`, holds something else than the secret."""
    words = _WORD.findall(rest)
    return bool(words) and words[-1].lower() in _ABOUT_THE_VALUE


@functools.lru_cache(maxsize=4096)
def secrecy(name: str) -> Secrecy:
    words = [word.lower() for word in _WORD.findall(name)]
    for index in reversed(range(len(words))):
        if noun := _NOUN.fullmatch(words[index]):
            break
    else:
        return Secrecy.NONE
    prefix, singular, plural_ending = noun.groups()
    # The `api` of `apikey` or of `api_key`.
    qualifier = prefix or (words[index - 1] if index else "")
    after = words[index + 1 :]
    if after and after[-1] in _ABOUT_THE_VALUE:
        return Secrecy.NONE
    level = _of_noun(singular, qualifier, is_variable=name.isupper())
    if qualifier in _OF_A_FORM:
        level = min(level, Secrecy.LIKELY)
    if plural_ending and singular not in ("credential", "cred", "cookie"):
        is_certain = level == Secrecy.CERTAIN and singular != "pass"
        level = Secrecy.LIKELY if is_certain else min(level, Secrecy.POSSIBLE)
    if not _STILL_THE_VALUE.issuperset(after):
        level = min(level, Secrecy.POSSIBLE)
    return level


def _of_noun(noun: str, qualifier: str, *, is_variable: bool) -> Secrecy:
    if noun in ("password", "passwort", "passwd", "passphrase", "passcode", "psk", "secret"):
        return Secrecy.CERTAIN
    if qualifier in _HARMLESS:
        return Secrecy.NONE
    if noun in ("pass", "pwd", "pw"):
        # Alone, PASS is a test's verdict and PWD a folder.
        alone = not qualifier or qualifier == "old"
        named = is_variable != alone or qualifier in ("db", "require", "user", "admin", "store", "key", "smtp")
        return Secrecy.CERTAIN if named and (noun != "pass" or not alone) else Secrecy.LIKELY
    if noun in ("token", "key") and qualifier in _GRANTS_ACCESS:
        return Secrecy.CERTAIN
    if noun == "key":
        return Secrecy.LIKELY if is_variable and qualifier else Secrecy.POSSIBLE
    return Secrecy.CERTAIN if noun == "token" and is_variable else Secrecy.LIKELY
