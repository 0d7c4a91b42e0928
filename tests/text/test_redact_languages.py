"""Passwords that are named or told in many languages go, and the prose, code and translations around them stay."""

import json
import random
import string
import unicodedata

import pytest

from flex.text.redact import redact, redact_value, vocabulary
from flex.text.redact.names import Secrecy

PASSWORDS = ["Jd4lemur-95Ty", "hunter2", "Tr0ub4dor&3!", "Xk7mQ2vLp9Rt4Wz", "Sommer2024", "p@ss#w0rd", "gato_Azul77"]
TOLD = """
my password is §
My password for the staging database is §, thanks.
the admin password is now §
I changed the password to § yesterday
password for root: §
log in with password § please
use § as the password
§ is my wifi password
Password (staging): §
the db password's value is `§`
DB_PASSWORD_REPLICA=§
mi contraseña es §
La contraseña de la base de datos es §.
la clave del wifi es §
cambié la contraseña a §
minha senha é §
a senha do banco de dados é § ok
usuário: ana, senha: §
SENHA_BANCO=§
senhaAdmin = "§"
mon mot de passe est §
le mot de passe de la base, c'est §
Base de recette, mot de passe : §
le mdp est « § »
la password è §
la password del database è §
mein Passwort ist §
Das Datenbankkennwort lautet „§“.
Das Passwort für den Server ist §
mijn wachtwoord is §
lösenordet är §
salasana on §
moje hasło to §
hasło do bazy §
heslo je §
şifrem §
veritabanı şifresi: §
test sunucusu şifre=§
ŞİFRE: §
kata sandi saya adalah §
mật khẩu của tôi là §
пароль от базы §
Пароль от тестовой базы — §, не теряй
мой пароль §
пароль для user42x: §
ПАРОЛЬ=§
мій пароль це §
ο κωδικός είναι §
كلمة المرور هي §
הסיסמה שלי היא §
मेरा पासवर्ड § है
รหัสผ่านคือ§
密码是§
数据库的密码是§，请不要外传
把密码改成§吧
密码 §
密码为「§」
password是§
パスワードは§です
DBのパスワードを§に変更した
비밀번호는 §입니다
비번 §
<senha>§</senha>
tool --senha § run
| usuário | senha |\\n|---|---|\\n| ana | § |
name,password,role\\nada,§,admin\\nbob,§,guest
 id | password \\n----+----------\\n  1 | §\\n(1 row)
sqlplus scott/§ as sysdba
db.example.test:7001:shop:me:§
nmcli con modify home wifi-sec.psk §
psk: §
用户名admin，密码§
パスワード§でログイン
My password's §, ok
The password for the staging server (the one in Frankfurt) is §
the password is\\n§
Your new password is:\\n\\n```text\\n§\\n```
Das neue Passwort lautet:\\n\\n`§`
the creds for staging are admin / §
la password è stata cambiata in §
kata sandinya adalah §
user: bob pass: §
wifi pass: §
The wifi password? It's §
pwd for the box is §
Senha de acesso:\\n§
Password for 'https://bob@example.test': §
""".strip().splitlines()

ORDINARY = """
GH_TOKEN=$CI_TOKEN RELEASE_CHANNEL=beta2 ./ship
SRC_TOKEN=$CI_TOKEN DST_TOKEN=$MIRROR_CREDS ./mirror push
DB_PASSWORD=$OTHER_PASSWORD python3.11 manage.py
X_TOKEN=${OTHER_TOKEN} deploy2prod --now
PGPASSWORD=$DB_PASSWORD psql15 -h db1.example.test
GH_TOKEN= make release2
export GH_TOKEN RELEASE_CHANNEL=beta2
echo $API_KEY file2.txt
docker run -e API_KEY python:3.12
curl -u me:$PASSWORD s3bucket2
tests pass: test_login_with_expired_token_v2
All 12 tests pass: TestHandlesVeryLongNames2
lint and types pass: check_everything_again_v2
second pass: utf8decode2
constructor(private token: Auth0Token, secret: X509Name) {}
def f(password: S3Credentials, secret: SecureBytes32) -> None:
auth: OAuth2Client
  token: JwtPayload2;
LED_PIN = 13
I would pin to 2024.1 and spin: 1000
my password manager is KeePassXC2
the password is stored in Keycloak24
the password is base64url encoded
密码存储在Redis6中
密码hash是Abc123xyz
To reset the password:\\n\\n```sh\\n./reset2.sh\\n```
the credentials are in/out of sync
def login(password: SecretBytes, token: OAuth2Token, secret: Uint8Array):
fn open(password: Argon2Digest, secret: &[u8]) {
function f(apiKey: Ed25519PrivateKey, password: Password): void
    passwd: HTTPPasswordMgr
  password VARCHAR2(30) NOT NULL,
func Login(user string, password []byte) error {
STATS_KEY = "_hypothesis_stats"
META_KEY = "io.modelcontextprotocol/clientInfo"
EXPIRED_TOKEN = "expired_token"
--source-bearer-token              source bearer token
a library identified by 'name'
my password is wrong.
The password is optional, and the password was changed.
the password is hashed with argon2id
the password is stored in config/db2.yml
the password is base64-encoded
the password must be 8-64 characters
the password timeout is 3600.
the password check was added in 3f78685
the password is in 1Password
    password: the password of the user
A senha precisa de validação no formulário
mi contraseña es incorrecta
la contraseña debe tener 8 caracteres
la clave primaria es user_id2
clave: valor
words = [\\n    "password",\\n    "rgb2gray",\\n]
start = pw * stride - pads[1, 0]
сбросить пароль для user123
password validation with zxcvbn4 is fine
if not has_password(user):\\n    retry2fa(user)
Mot de passe : obligatoire
Passwort: falsch
Das Passwort ist mit SHA-256 gehasht
Пароль: не менее 8 символов
пароль хранится в config2.yaml
пароль хешируется через argon2id
密码是用bcrypt加密的
密码长度为8到20位
密码学是SHA256的基础
パスワードは8文字以上です
resenha: Excelente2024 enclave: sgx2mode1
self.senha = senha
def entrar(usuario, senha: str, contraseña=None):
senha = input("Senha: ")
SENHA=$OUTRA_SENHA
{"password": "Contraseña", "confirmPassword": "Confirmar senha", "newPassword": "Nouveau mot de passe"}
{"password": "密码", "oldPassword": "Старый пароль", "senha": "Senha", "Password": "Password"}
{"forgotPassword": "Can't sign in?", "invalidToken": "That link has expired"}
  password: Mot de passe
  password: Пароль
msgstr "Hasło: "
name,password,role\\nada,,admin\\nbob,NULL,guest
id 4111111111111111 and 4111 1111 1111 1112
Wrap it in `<private>` and `</private>`, then go on.
Does the <private> tag work in notes? Tell me.
could not open <private>, retrying
""".strip().splitlines()


@pytest.mark.parametrize("form", TOLD, ids=ascii)
def test_a_told_password_goes_and_the_sentence_stays(form):
    form = "first\n" + form.replace("\\n", "\n") + "\nlast"
    for spelt in (form, unicodedata.normalize("NFD", form) if form[6] < "\u0250" and "İ" not in form else form):
        for password in PASSWORDS:
            if "sqlplus" not in form or "@" not in password:
                assert redact(spelt.replace("§", password)) == spelt.replace("§", "[redacted]")


@pytest.mark.parametrize("text", ORDINARY, ids=ascii)
def test_ordinary_code_and_prose_stay(text):
    text = text.replace("\\n", "\n")
    assert redact(text) == text
    assert redact(f"first\n{text}\nlast") == f"first\n{text}\nlast"


def test_every_word_for_a_password_names_one():
    for word in (word for word, meaning in vocabulary.SPELLINGS.items() if meaning.level == Secrecy.CERTAIN):
        for spelt in (word, word.capitalize(), word.upper()):
            for form in ("¤: §", "DB_¤=§ run", '{"¤": "§"}', "x ¤ = '§'"):
                text = form.replace("¤", spelt)
                assert redact(text.replace("§", "hunter2")) == text.replace("§", "[redacted]")
        assert redact_value({word: "swordfish"}) == {word: "[redacted]"}
        assert redact(json.dumps({word: "hunter2"})) == json.dumps({word: "[redacted]"})


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("my password is §.", "swordfish"),
        ("my password is §", "482913"),
        ("my PIN is §.", "4829"),
        ("the pin code for the door is §", "482913"),
        ("SIM_PIN=§", "4829"),
        ("password: §, user: ada", "BlueWhale2"),
        ("密码是§", "swordfish"),
        ("密码是§。", "123456"),
        ("mi contraseña es §", "caballo-grapa-pila"),
        ('mi contraseña es "§"', "mi gato azul"),
        ("senha: §", "mariposa"),
        ("mi token es §", "q8Xv2LmZ7pRt4Wc9YbN3"),
        ("hasło: §", "żółw2024"),
        ("пароль от базы §", "Солнышко77"),
        ("el token, la llave es §", "q8Xv2LmZ7pRt4Wc9YbN3"),
        ("  passphrase: §\nport: 1", "correct horse battery staple"),
        ('api_key = "§"', 'Xk7mQ2vLp9" + "Rt4Wz8bN3'),
        ("jdbc:oracle:thin:scott/§@db:1521", "tiger"),
        ("pay with § today", "4111 1111 1111 1111"),
        ("§", "3782-822463-10005"),
        ('"card_number": "§"', "5555555555554444"),
        *(
            (form, secret)
            for form in ("DB_PASSWORD=§", "export DB_PASSWORD=§ && run", "password: §\nport: 1")
            for secret in ("ab1&cd=Ef2", "x7;Y=q2,z=9Lk4w", "Summer(2024)x", "it's'-9Lq", "$ecret#42x", "k3&&x9Z")
        ),
    ],
    ids=ascii,
)
def test_the_whole_value_goes(text, secret):
    assert redact(text.replace("§", secret)) == text.replace("§", "[redacted]")


@pytest.mark.parametrize("form", ["DB_PASSWORD=§", "password: §", "deploy --password § now", "senha: §"])
def test_a_generated_password_goes_whole_whatever_its_marks(form):
    chance = random.Random(form)
    alphabet = string.ascii_letters + string.digits + "!#$%&*+-.=?@^_~"
    missed = []
    for value in ("".join(chance.choices(alphabet, k=16)) for _ in range(500)):
        left = redact(form.replace("§", value))
        missed += [value] * any(value[at : at + 4] in left for at in range(len(value) - 3))
    # Now and then one reads as code: `ubEez9r.xpfmSxqo`.
    assert len(missed) <= 2, missed


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Use `<private>` so: <private>x</private> y", "Use `<private>` so: [private] y"),
        ("a <private> tag 1234 </private> b", "a [private] b"),
        ("a <private>, b</private> c", "a [private] c"),
        ("a <private> my salary", "a [private]"),
        ('"<private>my salary"', '"[private]'),
    ],
)
def test_a_private_tag_that_is_meant_still_hides(text, expected):
    assert redact(text) == expected


@pytest.mark.parametrize(
    "unit",
    ["senha ", "пароль от ", "密码", "a,password\n", "password,", "`<private>`", "senha:", "4111 ", "password is "],
)
def test_repeating_an_opening_cannot_stall_it(unit):
    assert redact(unit * (20_000 // len(unit)) + "\n\nPASSWORD=hunter2").endswith("[redacted]")
