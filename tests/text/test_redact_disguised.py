"""Secrets that stand apart from their name, or behind colours, another script or a less usual command."""

import json

import pytest

from flex.text.redact import redact, redact_value
from flex.text.redact.text import WINDOW

SECRETS = ["Xk7mQ2vLp9Rt4Wz", "hunter2", "Tr0ub4dor&3!"]
FORMS = [
    "API_KEY=\x1b[32m§\x1b[0m",
    '\x1b[34;1m"password"\x1b[0m\x1b[1;39m: \x1b[0m\x1b[0;32m"§"\x1b[0m',
    "\x1b[01;31m\x1b[KPASSWORD\x1b[m\x1b[K=§",
    r"PASSWORD\u001b[0m=§",
    "password\xa0=\xa0§",
    "PASSWORD\uff1d§",
    *("数据库密码：§。", "密码是§。", "パスワード: §", "비밀번호: §", "пароль: §", "contraseña: §", "Passwort: §"),
    "Password:\n§",
    "password:\n  §\nport: 1",
    "api_key:\n  - §",
    '"password":\n   "§",',
    'API_KEY = (\n    "§"\n)',
    "     7→const apiKey =\n     8→  '§';",
    "process.env.JWT_SECRET || '§'",
    "os.getenv('DB_PASSWORD') or '§'",
    'password <- "§"',
    "page.fill('#password', '§')",
    "getByLabel('Password').fill('§')",
    "<key>API_KEY</key>\n\t<string>§</string>",
    "| password | § |",
    'variable "db_password" {\n  type = string\n  default = "§"\n}',
    "the password for the staging db is §",
    "alter user bob with password '§';",
    "define('DB_PASSWORD', '§');",
    "htpasswd -bc users bob §",
    "htpasswd -nb bob §",
    "echo 'bob:§' | sudo chpasswd",
    "kubectl create secret generic db --from-literal=url=§",
    "smbclient -U bob%§ //host/share",
    "lftp -u bob,§ host",
    "ssh-keygen -N '§' -f id",
    "ConvertTo-SecureString '§' -AsPlainText",
]
ORDINARY = [
    "\x1b[31merror\x1b[0m: the password\xa0policy",
    "密码：至少八位",
    "if not password:\n    return\n",
    "if token:\n    self.load_v2(token)\n",
    "secrets:\n  - db_password\n",
    "password:\n  type: string\n",
    'password:\n  "sha256sum": 1',
    "| password | string |",
    "| token | utf8mb4 | required |",
    "the password for the staging db is stored in the vault",
    "ssh-keygen -N '' -f id",
    "grep -n password1 file",
    "htpasswd -c users bob",
]


@pytest.mark.parametrize("form", FORMS, ids=ascii)
def test_the_secret_goes_and_the_rest_stays(form):
    for secret in SECRETS:
        once = redact(f"first\n{form}\nlast".replace("§", secret))
        assert once == f"first\n{form}\nlast".replace("§", "[redacted]")
        assert redact(once) is once


@pytest.mark.parametrize("text", ORDINARY, ids=ascii)
def test_text_that_looks_alike_stays(text):
    assert redact(text) is text


@pytest.mark.parametrize("before", ["\x1b[K", r"\u003d", r"\x20"], ids=ascii)
def test_a_token_goes_straight_after_an_escape(before):
    for token in ("ghp_" + "aB3" * 12, "key-" + "3f" * 16, "re_aB3dE5gH_" + "aB3" * 8):
        assert redact(before + token) == before + "[redacted]"


def test_output_in_utf_16_loses_its_secret():
    result = redact("PASSWORD=hunter2 end".encode("utf-16-le").decode())
    assert result.replace("\ufffd", "") == "PASSWORD=[redacted] end"


def test_a_coloured_secret_goes_at_the_edge_of_a_window():
    for shift in range(0, 24, 4):
        assert redact(" " * (WINDOW - shift) + "PASSWORD\x1b[m=hunter2").endswith("PASSWORD\x1b[m=[redacted]")


@pytest.mark.parametrize(
    ("less", "more"),
    [("\uff1c", "\uff1e"), (r"\x3c", r"\x3e"), ("%3C", "%3E"), ("&#60;", "&#62;"), ("&amp;lt;", "&amp;gt;")],
    ids=ascii,
)
def test_a_private_tag_counts_however_it_is_escaped(less, more):
    assert redact(f"a {less}private{more}x{less}/private{more} b") == "a [private] b"


def test_a_private_tag_counts_when_escaped_for_markdown():
    assert "tax" not in redact(r"a \<private\>tax\</private\> b")


@pytest.mark.parametrize(
    "value",
    [
        {"element": "Password input", "ref": "e5", "text": "hunter2"},
        {"selector": "#password", "value": "hunter2"},
        {"env": [["API_KEY", "hunter2"]]},
        {"headers": [["Authorization", "Basic hunter2"]]},
    ],
    ids=str,
)
def test_a_tools_arguments_name_each_other(value):
    assert json.dumps(redact_value(value)) == json.dumps(value).replace("hunter2", "[redacted]")


@pytest.mark.parametrize("unit", ["\x1b[m", "a\0", "password:\n", 'secret" {', "key for ", "chpasswd", "密码是"])
def test_repeating_an_opening_cannot_stall_it(unit):
    assert redact(unit * (100_000 // len(unit)) + "\n\nPASSWORD=hunter2").endswith("[redacted]")
