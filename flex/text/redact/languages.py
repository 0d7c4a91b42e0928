"""What each language calls a password, and how it tells one. This is data: to add a language, add an entry.

Words are in lower case, with commas between them. Their spellings without accents are worked out.
"""

from typing import NamedTuple


class Language(NamedTuple):
    passwords: str
    """With the forms that mean "my password" or "its password", where those are one word."""
    links: str
    """What stands straight before the value in "the password is ..." or "I changed the password to ..."."""
    states: str = ""
    """What a form or a log says after "Password:" when it does not give one."""
    vague: str = ""
    """Words for a password that mean other things too."""
    keys: str = ""
    """Words for a key or a token."""
    owners: str = ""
    """What stands before a user or a server in "the password for ...". Needed only without `needs_link`."""
    compounds: bool = False
    """Its words may end a longer one, as in `Datenbankkennwort`."""
    needs_link: bool = True
    """False where a sentence does without "is": `пароль от базы hunter2`."""


LANGUAGES = {
    "English": Language(
        "",  # Its words are also those of programs, so `names` has them.
        "is, was, be, to, now, as, still, just, always, remains, becomes, are, it's, its, that's, 's, ’s, use, try",
        """wrong, right, correct, incorrect, valid, invalid, empty, blank, unknown, hidden, secret, private, public,
        strong, stronger, weaker, longer, shorter, simple, secure, insecure, unsafe, present, absent, different,
        optional, mandatory, necessary, compulsory, temporary, permanent, random, unique, common, plaintext, cleartext,
        sensitive, confidential, identical, similar, stale, broken, written, chosen, forgotten, stolen, shown, unset,
        reset, given, enough, there, somewhere, elsewhere, nowhere, nothing, something, anything, whatever, important,
        irrelevant, redundant, obsolete, legacy, default, static, dynamic, constant, numeric, alphanumeric, binary,
        unicode, string, object, literal, complex, trivial, obvious, current, active, inactive, actually, already,
        either, neither, another, itself, though, anyway, instead, inside, inline, below, above, config, environment,
        password, passphrase, placeholder, parameter, argument, variable, keychain, keyring, vault, bcrypt, scrypt,
        consistent, sufficient, insufficient, compliant, persistent, ephemeral, global, problem, better, opaque""",
    ),
    "Spanish": Language(
        "contraseña",
        "es, era, será, sería, sea, a, por, ahora, siendo",
        "obligatoria, obligatorio, requerida, requerido, incorrecta, correcta, opcional, oculta, ninguna, texto",
        vague="clave",
        keys="llave",
    ),
    "Catalan": Language("contrasenya", "és"),
    "Portuguese": Language(
        "senha, palavra-passe, palavra passe",
        "é, eh, era, será, foi, para, pra, agora, ficou",
        "obrigatoria, obrigatorio, incorreta, correta, invalida, errada, vazia, nenhuma",
        keys="chave",
    ),
    "French": Language(
        "mot de passe, mot_de_passe, mot-de-passe, motdepasse, mdp, phrase secrète",
        "est, c'est, c’est, était, sera, en, par, devient, maintenant",
        "requis, obligatoire, invalide, facultatif, aucun, vide, manquant",
    ),
    "Italian": Language("parola d'ordine", "è, e', sarà, in", "obbligatoria, errata, richiesta", keys="chiave"),
    "Romanian": Language("", "este, e", "obligatorie", vague="parolă"),
    "German": Language(
        "kennwort, passwort",
        "ist, lautet, war, heißt, auf, zu, jetzt",
        "falsch, richtig, erforderlich, leer, fehlt, keins, pflichtfeld, unbekannt, vergessen",
        keys="schlüssel",
        compounds=True,
    ),
    "Dutch": Language(
        "wachtwoord, paswoord", "is, luidt, naar, nu", "verplicht, onjuist, ongeldig, vereist, leeg", compounds=True
    ),
    "Swedish": Language("lösenord, lösenordet", "är, var, till", "obligatoriskt, felaktigt", compounds=True),
    "Danish and Norwegian": Language(
        "adgangskode, adgangskoden, passord, passordet", "er, til", "forkert, feil", compounds=True
    ),
    "Finnish": Language("salasana, salasanani", "on, oli", "pakollinen", compounds=True),
    "Polish": Language(
        "hasło, hasła, hasłem", "to, jest, brzmi, na", "wymagane, niepoprawne, brak", owners="do, dla", needs_link=False
    ),
    "Czech and Slovak": Language("heslo", "je, zní, na"),
    "Croatian, Serbian and Slovene": Language("lozinka, geslo, лозинка", "je, је"),
    "Hungarian": Language("jelszó, jelszava, jelszavam", "az", compounds=True, needs_link=False),
    "Turkish": Language(
        "şifre, şifrem, şifresi, şifremiz, şifreniz, şifren, parolam, parolası",
        "şu",
        "gerekli, zorunlu",
        vague="parola",
        needs_link=False,
    ),
    "Indonesian and Malay": Language(
        "kata sandi, kata sandinya, kata_sandi, katasandi, sandinya, kata laluan",
        "adalah, ialah, yaitu, menjadi",
        "salah, wajib",
        vague="sandi",
        owners="untuk",
        needs_link=False,
    ),
    "Vietnamese": Language("mật khẩu, mat_khau, matkhau", "là, thành"),
    "Russian, Ukrainian and Bulgarian": Language(
        "пароль, пароля, паролем, парольная фраза, парола, паролата",
        "это, це, е, на, будет, был, теперь, такой",
        keys="токен, ключ, секрет",
        owners="для, от, к, у, до, від, пользователя, юзера",
        needs_link=False,
    ),
    "Greek": Language("κωδικός πρόσβασης, συνθηματικό", "είναι", vague="κωδικός"),
    "Arabic": Language("كلمة المرور, كلمة السر, كلمة مرور, كلمة سر, الرقم السري", "هي, هو", needs_link=False),
    "Persian": Language("رمز عبور, گذرواژه, پسورد", "", needs_link=False),
    "Urdu": Language("پاس ورڈ, پاسورڈ", "", needs_link=False),
    "Hebrew": Language("סיסמה, סיסמא, סיסמת", "היא", needs_link=False),
    "Hindi": Language("पासवर्ड", "है", needs_link=False),
    "Bengali": Language("পাসওয়ার্ড", "হল, হলো", needs_link=False),
    "Tamil": Language("கடவுச்சொல்", "", needs_link=False),
    "Thai": Language("รหัสผ่าน", "คือ", needs_link=False),
    "Chinese": Language("密码, 密碼, 口令, 密钥, 密鑰, 秘钥", "是, 为, 為, 成", keys="令牌, 金鑰", needs_link=False),
    "Japanese": Language("パスワード, 暗証番号, パスフレーズ", "は, が, を", keys="トークン, キー", needs_link=False),
    "Korean": Language("비밀번호, 패스워드, 비번, 암호", "는, 은, 가, 를", keys="토큰", needs_link=False),
}
