"""Any text gives one that can be stored and stands still, in linear time, and noise nearby saves no secret."""

import json
import string

from flex.text.redact import redact, redact_value
from flex.text.redact.text import redact_lines
from tests.fuzz.mutation import ODD, check_linear, mutated

FORMS = [
    *("DB_PASSWORD=§", '{"apiKey": "§"}', "password: §", "Authorization: Bearer §", "https://me:§@host/x", "ghp_§"),
    *("curl -u me:§ x", "mysql -p§", "<password>§</password>", "Cookie: a=§", "x?access_token=§", "psk=§"),
    *("<private>§</private>", "machine h login me password §", "db.example.test:5432:shop:me:§", "sk-ant-§"),
    *("senha: §", "mi contraseña es §", "пароль от базы §", "密码是§", "my password for the db is §"),
]
PIECES = [
    *"\"'`=:,;&|<>(){}[]$@/-_.*#%",
    *ODD,
    *("password", "token", "key", "secret", "auth", "Bearer ", "cookie", "://", "curl ", " -u ", " -p", "echo ", "psk"),
    *("<private>", "</private>", "-----BEGIN PRIVATE KEY-----", "-----END PRIVATE KEY-----", "eyJ", "sk-", "value"),
    *("\\n", '\\"', "\x1b[1m", "\ud800", "[redacted]", " is ", "aB3dE5gH7jK9", "a", "0", ":5432:", "：", '"""', "&lt;"),
    *("senha", "пароль ", "密码", "是", " es ", "`<private>`", "a,password\n", " | ", "4111 ", "\\u5bc6", " + ", "Ab1"),
]


def case(rng, note):
    secret = "aB3" + "".join(rng.choices(string.ascii_letters + string.digits, k=30))
    form = rng.choice(FORMS).replace("§", secret)
    noise = mutated(rng, "".join(rng.choices([*PIECES, form.replace(secret, "x7Yq2")], k=rng.randrange(12))), PIECES)
    for text in (noise, mutated(rng, form, PIECES), f"{noise}\n\n{form}\n{noise}"):
        note(text)
        result = redact(text)
        assert b"\0" not in result.encode()
        assert redact(result) == result, f"changes again: {result!r}"
        assert redact_lines(text).count("\n") == text.count("\n")
        json.dumps(redact_value({noise: [text, {"name": noise, "value": text}]}), ensure_ascii=False).encode()
    assert secret not in result, "the secret stayed"
    if rng.random() < 0.02:
        unit = "".join(rng.choices(PIECES, k=rng.randint(1, 4)))
        note((noise, unit))
        check_linear(redact, lambda n: noise + unit * n, 2000 // len(unit))
