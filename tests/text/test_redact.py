"""What the redactor removes and what it leaves. Tokens are put together, so that no scanner takes them for real."""

import json
import random
import string
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flex.text.redact import redact, redact_value
from flex.text.redact.text import WINDOW

ALNUM = string.ascii_letters + string.digits
HEX = "0123456789abcdef"


def made_up(length, alphabet=ALNUM, seed=0):
    return "".join(random.Random(f"{length} {seed}").choices(alphabet, k=length))


TOKENS = [
    *(
        prefix + made_up(length)
        for prefix, length in [
            ("sk-ant-api03-", 93), ("sk-proj-", 120), ("sk-", 48), ("sk_live_", 24), ("rk_test_", 24), ("whsec_", 32),
            ("ghp_", 36), ("ghs_", 36), ("github_pat_", 82), ("glpat-", 20), ("AIza", 35), ("GOCSPX-", 28), ("hf_", 34),
            ("xoxb-1234567890-", 24), ("npm_", 36), ("gsk_", 52), ("xai-", 80), ("pypi-AgE", 90), ("dckr_pat_", 27),
            ("shpat_", 32), ("lin_api_", 40), ("ntn_", 46), ("tskey-auth-", 40), ("ATATT3", 180), ("sb_secret_", 31),
        ]
    ),
    "ghp_" + "a" * 36,
    "AKIA" + made_up(16, string.ascii_uppercase + "234567"),
    "dop_v1_" + made_up(64, HEX),
    f"abc8Q~{made_up(34)}",
    f"eyJ{made_up(17)}.eyJ{made_up(80)}.{made_up(43)}",
    f"eyJ{made_up(33)}..{made_up(16)}.{made_up(90)}.{made_up(22)}",
]  # fmt: skip

# § is a password as people choose them; ¤ is a generated token of no known shape.
SECRET_FORMS = r"""
DATABASE_PASSWORD=§
psk=§
WIFI_PSK = "§"
db.example.test:5432:shop:me:§
echo '*:*:*:postgres:§' > ~/.pgpass
export DB_PASS="§"
PGPASSWORD=§ psql -h db
MYSQL_PWD='§' mysql
SECRET_KEY_BASE=§
API_KEY_2=§
STRIPE_KEY=¤
GITHUB_TOKEN_FOR_CI=¤
$env:API_TOKEN = "§"
ENV API_KEY §
password: §
    - POSTGRES_PASSWORD=§
  client_secret: '§' # rotate
    12→  password: §
spring.datasource.password=§
password = §
aws_secret_access_key = ¤
aws configure set aws_secret_access_key ¤
{"user": "me", "password": "§", "port": 5432}
{'apiKey':'§'}
{"token": "¤"}
{"key": "¤"}
{"name": "DB_PASSWORD", "value": "§"}
<password>§</password>
<add key="ApiKey" value="§" />
<db user="me" password="§"/>
const clientSecret = `§`;
password := "§"
'password' => '§',
api_key: str = "§"
os.environ["OPENAI_API_KEY"] = "§"
connect(host="db", password="§", port=1)
dataSource.setPassword("§");
define('AUTH_SECRET', '¤');
**Password:** §
tool --password § --verbose
tool --api-key=§ run
tool --token ¤
curl -s -u admin:§ https://example.test
curl --user 'admin:§' https://example.test
mysql -u root -p§ shop
sshpass -p § ssh -p 2222 me@host
docker login -u me -p § registry.example.test
echo § | docker login --password-stdin
redis-cli -h cache -a § ping
curl -H "Authorization: Bearer ¤" https://example.test
Authorization: Basic ¤
Proxy-Authorization: token ¤
authorization: ¤
headers = {"Authorization": "Bearer ¤"}
send it as Bearer ¤ please
X-Api-Key: ¤
PRIVATE-TOKEN: ¤
postgres://app:§@db.example.test:5432/app
redis://:§@cache
https://¤@github.com/me/repo.git
https://example.test/v1?page=2&access_token=¤&format=json
https://example.test/maps?key=¤
https://example.test/blob?sv=2024&sig=¤
https://example.test/callback?code=¤&state=1
https://hooks.slack.com/services/¤
app:§@tcp(db:3306)/shop
Server=db;User Id=sa;Password=§;Encrypt=true
AccountName=shop;AccountKey=¤;EndpointSuffix=core.windows.net
machine example.test login me password §
//registry.example.test/:_authToken=¤
{"auths": {"registry.example.test": {"auth": "¤"}}}
    client-key-data: ¤
CREATE USER app WITH PASSWORD '§';
CREATE USER app IDENTIFIED BY '§';
my password is "§", thanks
the API key is ¤.
密码 password：§。
DB_PW=§
auth: "Basic ¤"
config/db.yml:3:  password: §
username: admin, password: §
{ user: 'me', pass: '§' }
requests.get(url, auth=("admin", "§"))
<property name="password">§</property>
my token is ¤
""".strip().splitlines()
SECRET_FORMS += [
    "- name: DB_PASSWORD\n  value: §\n- name: PORT",
    "password: |\n  §\nport: 1",
    "machine example.test\n  login me\n  password §\n",
    "curl https://example.test \\\n  -u me:§",
]

ORDINARY = r"""
The password policy and the token count are unchanged.
arn:aws:logs:*:*:log-group:shop and 2001:db8:5432:abcd:ef01:1
src/app.py:1234:else:return:x
daemon:*:19000:0:99999:7:::
localhost:5432:shop:me:$PGPASSWORD
key_mgmt=WPA-PSK and psk = derive(ssid)
The password is required, and the secret is stored in the vault.
commit 3f786850e387550fdab836ed7e6dc881de23001b
session 6dc348bc-f19b-4ca3-a1a3-0324cf8ce2e2
/home/dev/src/shop/secrets/token_store/api_key_rotation.py:12:import os
token = lexer.next()
    token = tokens[0]
    self.password = password
    secret = value
raise Error(message, status_code=response.status_code)
urn:ietf:params:oauth:grant-type:device_code
    token: TextGenerationStreamOutputToken
--- PASS: TestHandlesVeryLongNames/v2 (0.00s)
    if not password: return
{"password": "Enter your password"}
def seek(self, cookie, whence=0, passwd=None):
    password = getpass.getpass("Password: ")
connect(user=user, password=password)
def login(password: str, token: Token | None = None, api_key: Optional[str] = None):
    password: SecretStr
  password: string;
  apiKey: process.env.API_KEY,
max_tokens=4096
"input_tokens": 123456
key=${VAR}
API_KEY=$OPENAI_API_KEY
PASSWORD="$(cat /run/secrets/db)"
token: ${{ secrets.GITHUB_TOKEN }}
API_KEY=<your key>
API_KEY=your-api-key-here
PASSWORD=
password: ********
PASSWORD_FILE=/run/secrets/db
PWD=/home/dev/src
sorted(rows, key=lambda row: row.id)
{"key": "Enter", "cache_key": "3f786850e387550fdab836ed7e6dc881de23001b"}
{"password": null, "token_type": "bearer", "credentials": "same-origin"}
fields = ["username", "password", "email"]
--- PASS: TestParse2 (0.00s)
tests/test_auth.py::test_token PASSED [ 10%]
  id-token: write
Author: Ada <ada@example.test>
Authorization: Bearer $TOKEN
headers = {"Authorization": f"Bearer {token}"}
Use Bearer authentication, with the --password flag.
  --token TOKEN   the token to use
postgres://app:${PASSWORD}@db/app
http://localhost:3000/@vite/client
ssh://git@github.com:22/me/repo.git
mkdir -p build && docker run -u 1000:1000 -p 8080:80 image
mysql -u root -p shop
pip install sk-learn-extras-for-people task-runner-configuration-loader
if line == "-----BEGIN RSA PRIVATE KEY-----": parse(line)
ssh -i <private key> host
<privateKeyPath>a</privateKeyPath> private int x; <private/> </private>
""".strip().splitlines()


def escaped(text, times):
    for _ in range(times):
        text = json.dumps(text, ensure_ascii=False)
    return text


@pytest.mark.parametrize("token", TOKENS, ids=lambda token: token[:8])
def test_a_known_token_goes_wherever_it_stands(token):
    for form in ("§", "use § now.", "(§)", "用§吧", r"a\n§\nb", "x%3D§", "\x1b[31m§\x1b[0m", "/a/§?b"):
        assert redact(form.replace("§", token)) == form.replace("§", "[redacted]")


def test_a_token_goes_from_the_end_of_a_long_name_however_little_of_it_precedes_a_mark():
    shortest = [f"sk_live_{made_up(10)}", f"xoxb-{made_up(13)}"]
    for token in (*shortest, f"whsec_7+/={made_up(20)}", f"abc8Q~.{made_up(33)}"):
        assert redact(f"saved_by_the_nightly_job_{token} ok") == "saved_by_the_nightly_job_[redacted] ok"


@pytest.mark.parametrize("form", SECRET_FORMS)
def test_a_secret_goes_and_the_text_around_it_stays(form):
    passwords = ["hunter2", "swordfish", "Tr0ub4dor&3!", "p@ss#w0rd", made_up(20)]
    tokens = [made_up(length, seed=seed) for length in (24, 40, 300) for seed in range(15)]
    for secret in passwords if "§" in form else tokens:
        for times in range(3):
            text = escaped(f"first\n{form}\nlast", times)
            if times and "\n" in form and "name:" not in form:
                continue
            assert redact(text.replace("§", secret).replace("¤", secret)) == text.replace("¤", "§").replace(
                "§", "[redacted]"
            )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('password = "correct horse battery"', 'password = "[redacted]"'),
        (r'{"password": "a\"b c", "x": 1}', '{"password": "[redacted]", "x": 1}'),
        ('PASSWORD="cut off her', 'PASSWORD="[redacted]'),
        ("PASSWORD=пароль", "PASSWORD=[redacted]"),
        ("DB_PASSWORD=aB3(x]9;k", "DB_PASSWORD=[redacted]"),
        ("password: 'it''s1' # x", "password: '[redacted]' # x"),
        ('password = "basic instinct"', 'password = "[redacted]"'),
        ("password: kAO(%o)a&LFGs3NL", "password: [redacted]"),
        ('{"password": "$F=GEhS=7jpGYPQP"}', '{"password": "[redacted]"}'),
        ("tool --password -4k1esWiUwEuHW x", "tool --password [redacted] x"),
        ("PASSWORD=r7&LAzr60=9d&&T3R x", "PASSWORD=[redacted] x"),
        ("password=abc.def.123", "password=[redacted]"),
        ("password: Passw0rd(1", "password: [redacted]"),
        ('"password": "my secret phrase"', '"password": "[redacted]"'),
        ('"token": "correct-horse-battery"', '"token": "[redacted]"'),
        (f"AWS_SECRET_ACCESS_KEY=/a{made_up(12)}/{made_up(7)}/{made_up(17)}", "AWS_SECRET_ACCESS_KEY=[redacted]"),
        (f"MNEMONIC={'apple ' * 11}zoo\nA=1", "MNEMONIC=[redacted]\nA=1"),
        ("tool --password hunter2 >log </dev/null", "tool --password [redacted] >log </dev/null"),
        ("<p>the password is hunter2 -> go</p>", "<p>the password is [redacted] -> go</p>"),
        ("the password is hunter2.", "the password is [redacted]."),
        ("postgres://me:a/b9@db/x", "postgres://me:[redacted]@db/x"),
        ("Cookie: sid=abc123; theme=dark\nHost: a", "Cookie: [redacted]\nHost: a"),
        ("curl -H 'cookie: a=b; c=d' url", "curl -H 'cookie: [redacted]' url"),
        ('{"set-cookie": "s=abc; Path=/", "a": 1}', '{"set-cookie": "[redacted]", "a": 1}'),
        (f"SG.{made_up(22)}.{made_up(43)}", "SG.[redacted]"),
        (f"bot123456789:AA{made_up(33)}/send", "bot123456789:[redacted]/send"),
        (f"token: {made_up(40, HEX)}", "token: [redacted]"),
        ("a\0b \ud83d c 😀", "a\ufffdb \ufffd c 😀"),
        ("İİİ PASSWORD=hunter2 end", "İİİ PASSWORD=[redacted] end"),
        ("a <private>x</private> b <private>y</private> c", "a [private] b [private] c"),
        ("a <private>x <private>y</private> z</private> b", "a [private] b"),
        ("a < PRIVATE\n>x</ Private > b", "a [private] b"),
        ('a <private reason="tax">x</private> b', "a [private] b"),
        ("a <private>x <private>y</private>\nz", "a [private]"),
        (r"a \u003cprivate\u003ex\u003c/private\u003e b", "a [private] b"),
        ("a &lt;private&gt;x&lt;/private&gt; b", "a [private] b"),
    ],
    ids=ascii,
)
def test_awkward_cases(text, expected):
    assert redact(text) == expected


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_text_is_left_alone(text):
    assert redact(text) is text
    assert redact(escaped(f"a\n{text}\nb", 1)) == escaped(f"a\n{text}\nb", 1)


KEY_LINES = [made_up(64, ALNUM + "+/", seed) for seed in range(6)] + [made_up(10) + "=="]


@pytest.mark.parametrize("kept", [slice(None), slice(-1), slice(4), slice(3, None)], ids=str)
@pytest.mark.parametrize("prefix", ["", "{:6}\t", "{:6}→", "+", "deploy/keys/id.pem:{}:", "    "])
@pytest.mark.parametrize("times", range(3))
def test_a_private_key_goes_whole_or_cut_off(kept, prefix, times):
    lines = ["-----BEGIN RSA PRIVATE KEY-----", *KEY_LINES, "-----END RSA PRIVATE KEY-----"][kept]
    block = "\n".join(prefix.format(number) + line for number, line in enumerate(lines, 1))

    result = redact(escaped(f"Here it is:\n{block}\nThat was all.", times))

    assert not [line for line in KEY_LINES if line[:8] in result or line[-8:] in result]
    assert "Here it is" in result
    assert "That was all." in result


@pytest.mark.parametrize(
    "opening",
    [
        "-----BEGIN PGP PRIVATE KEY BLOCK-----\nVersion: 2\n",
        "---- BEGIN SSH2 ENCRYPTED PRIVATE KEY ----",
        "-----BEGIN OpenVPN Static key V1-----",
        "Private-Lines: 7",
    ],
)
def test_other_kinds_of_key_go_too(opening):
    assert redact("\n".join([opening, *KEY_LINES, "The end."])).endswith("[redacted]\nThe end.")


def test_a_certificate_stays():
    text = "\n".join(["-----BEGIN CERTIFICATE-----", *KEY_LINES, "-----END CERTIFICATE-----"])
    assert redact(text) is text


def test_decoded_json_loses_secrets_in_keys_values_and_argument_lists():
    value = {
        "command": ["mysql", "-u", "root", "-phunter2", "--password", "hunter2", "shop"],
        "env": [{"name": "DB_PASSWORD", "value": "plain"}, {"name": "PORT", "value": "80"}],
        "credentials": {"user": "me", "pin": [1, 2]},
        "Password": 1234,
        "max_tokens": 4096,
        "key": "Enter",
        "secret": False,
        TOKENS[0]: "a",
        TOKENS[1]: "<private>b",
    }
    untouched = json.dumps(value)

    assert redact_value(value) == {
        "command": ["mysql", "-u", "root", "-p[redacted]", "--password", "[redacted]", "shop"],
        "env": [{"name": "DB_PASSWORD", "value": "[redacted]"}, {"name": "PORT", "value": "80"}],
        "credentials": "[redacted]",
        "Password": "[redacted]",
        "max_tokens": 4096,
        "key": "Enter",
        "secret": False,
        "[redacted]": "a",
        "[redacted] 8": "[private]",
    }
    assert json.dumps(value) == untouched


def test_any_depth_is_safe():
    value = "PASSWORD=hunter2"
    for _ in range(5000):
        value = {"a": [value]}
    value = redact_value(value)
    for _ in range(5000):
        value = value["a"][0]
    assert value == "PASSWORD=[redacted]"


@pytest.mark.parametrize("secret", [TOKENS[0], "DB_PASSWORD='hunter2'", "<private>x</private>", "a://b:hunter2@c"])
def test_the_edge_of_a_window_hides_nothing(secret):
    for shift in range(0, len(secret) + 1, 3):
        padding = " " * (WINDOW - shift)
        assert redact(f"{padding}{secret} end") == f"{padding}{redact(secret)} end"


def test_a_huge_text_is_copied_at_most_once():
    clean = "some ordinary words\n" * 400_000
    dirty = f"{clean}PASSWORD=hunter2"
    tracemalloc.start()
    try:
        assert redact(clean) is clean
        assert tracemalloc.get_traced_memory()[1] < len(clean) * 0.3
        assert redact(dirty).endswith("PASSWORD=[redacted]")
        assert tracemalloc.get_traced_memory()[1] < len(clean) * 1.4
    finally:
        tracemalloc.stop()


FRAGMENTS = [
    *"\"'\\=:@/<>,;&( \n\0\ud800",
    *("password", "TOKEN", "key", "Bearer ", "Cookie: ", "://", "<private>", "</private>", "curl -u ", "mysql -p"),
    *("hunter2", "[redacted]", "-----BEGIN PRIVATE KEY-----", "-----END PRIVATE KEY-----", made_up(40), TOKENS[6]),
]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=25).map("".join))
def test_any_result_is_storable_and_final(text):
    once = redact(text)
    assert b"\0" not in once.encode()
    assert redact(once) is once


@pytest.mark.parametrize("unit", ["<private ", "key=", "eyJ-", "://a:", "token='", "-----END PRIVATE KEY-----", "\\"])
def test_repeating_an_opening_cannot_stall_it(unit):
    # At this size, quadratic work would not end.
    assert redact(f"{unit * (200_000 // len(unit))}\n{TOKENS[0]}").count(TOKENS[0]) == 0
