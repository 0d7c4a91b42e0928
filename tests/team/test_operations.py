"""What an operator does: listen, back up, restore, and ask whether the deployment is ready."""

import datetime as dt
import gzip
import socket

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.team.servers import write
from tests.team.test_server import vector


def certificate(home):
    key, now = ec.generate_private_key(ec.SECP256R1()), dt.datetime.now(dt.UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "localhost")])
    day = dt.timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    signed = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), False)
    pem = serialization.Encoding.PEM
    return (
        home.write("cert.pem", signed.sign(key, hashes.SHA256()).public_bytes(pem)),
        home.write("key.pem", key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())),
    )


def test_it_refuses_what_would_leak_or_damage(home, flex):
    assert "--behind-proxy" in flex("team", "serve", "--host", "0.0.0.0", code=1).stderr
    assert "cannot use the certificate" in flex("team", "serve", "--tls-cert", home.write("x", "x"), code=1).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "another with --port" in flex("team", "serve", "--port", taken.getsockname()[1], code=1).stderr
    assert "there is no database" in flex("team", "backup", "out", code=1).stderr
    assert "there is no database" in flex("team", "token", "revoke", "alice", code=1).stderr
    assert "there is no database" in flex("team", "token", "list", code=1).stderr
    assert "there is no file" in flex("team", "restore", "typo.gz", code=1).stderr
    assert flex.json("team", "readiness", code=1)["checks"][0]["status"] == "failed"
    assert not (home / ".flex").exists()

    theirs = home.write("notes.txt", "not a database, and long enough to be read as a header " * 9)
    flex("team", "token", "create", "alice", "--database", theirs, code=1)
    assert theirs.read_text() == "not a database, and long enough to be read as a header " * 9
    address = f"postgresql://me:hunter2@/team?host={home.path}"
    assert "hunter2" not in flex("team", "token", "list", "--database", address, code=1).stderr


def test_a_deployment_is_ready_once_it_has_tls_and_a_backup_that_restores(deployment, deploy, home, flex, request):
    cert, key = certificate(home)
    tokens = deployment.token("alice"), deployment.token("eve", "rival")
    url = f"https://localhost:{deployment.serve('--tls-cert', cert, '--tls-key', key).port}"
    alice, eve = map(deployment.caller, tokens)
    alice.push(*(write(f"n{n}", f"note {n}", vector=vector(1, n)) for n in range(300)), write("gone", None))
    alice.push(write("n1", "the zanzibar edit"), machine="laptop")
    eve.push(write("n1", "another team's"))

    def readiness(*flags, code):
        checks = flex.json("team", "readiness", *deployment.flags, *flags, code=code)["checks"]
        return {check["name"]: check["status"] for check in checks if check["status"] != "ok"}

    assert readiness(code=0) == readiness("--strict", code=1) == {"tls": "missing", "backup": "missing"}
    assert flex.json("team", "backup", "team.gz", *deployment.flags)["records"] == 302
    assert readiness("--strict", "--url", url, code=1) == {"tls": "failed"}
    assert readiness("--strict", "--url", url, "--ca-file", cert, code=0) == {}
    with deployment.open() as store, store.transaction(write=True) as tx:
        tx.rows("UPDATE backups SET finished = finished - 200000")
    assert readiness("--url", url.replace("https", "http"), code=1) == {"tls": "failed", "backup": "failed"}

    backup = home / "team.gz"
    assert backup.stat().st_mode & 0o777 == 0o600
    fresh = deploy(request.getfixturevalue("cluster").new_database() if deployment.database else home / "new.db")
    lines = gzip.decompress(backup.read_bytes()).splitlines(keepends=True)
    for broken in (backup.read_bytes()[:-9], gzip.compress(b"".join(lines[:-1]))):
        assert "not a whole backup" in flex("team", "restore", home.write("cut", broken), *fresh.flags, code=1).stderr
    previous = ("--previous", deployment.database) if deployment.database else ()
    restored = flex("team", "restore", backup, *previous, *fresh.flags)
    assert "302 records" in restored.stdout and "alice in acme, eve in rival" in restored.stderr
    flex("team", "restore", backup, "--revoke-tokens", "--database", "shut.db")
    assert [bool(row["revoked_at"]) for row in flex.json("team", "token", "list", "--database", "shut.db")] == [
        True
    ] * 2
    assert "is in use" in flex("team", "restore", backup, *fresh.flags, code=1).stderr

    fresh.serve()
    again, eve_again = map(fresh.caller, tokens)
    assert (again.pull(), again.cursor, eve_again.pull()) == (alice.pull(), alice.cursor, eve.pull())
    assert (again.search("zanzibar"), again.search(vector=vector(1), limit=1)) == (["n1"], ["n0"])
    # A node that saw what came after the backup is told so, even when the new database has caught up in number.
    alice.push(write("after", "lost with the disk"))
    again.push(write("other", "takes its number"))
    alice.pull()
    assert again.http.get("/v1/pull", params={"cursor": alice.cursor}).status_code == 409
