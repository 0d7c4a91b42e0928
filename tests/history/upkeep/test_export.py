import io
import os
import pty
import random
import shutil
import subprocess

import apsw
import pytest
import zstandard

from flex import FlexError
from flex.cell.transfer import encryption
from tests.history.histories import Transcript, build, contents, files_holding
from tests.support import BIN


@pytest.fixture(autouse=True)
def history(home):
    session = Transcript(home, "a")
    session.ask("About the quokka42")
    build()
    session.reply("Not yet read")


def test_an_export_is_a_private_compressed_cell_that_is_up_to_date(home, flex, tmp_path):
    assert "not encrypted" in flex("export", "out.flex").stderr
    assert (tmp_path / "out.flex").stat().st_mode & 0o777 == 0o600
    (tmp_path / "cell.db").write_bytes(zstandard.decompress((tmp_path / "out.flex").read_bytes()))
    assert apsw.Connection("cell.db").execute("SELECT count(*) FROM messages").get == 2
    assert os.listdir(tmp_path / "tmp") == []
    assert not (home / ".flex/flex-transfer").exists()


def test_a_read_only_data_folder_is_exported_as_it_stands(tmp_path):
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode:
        pytest.skip("needs mount namespaces")
    script = """mount --bind -o ro "$HOME" "$HOME" && cd out &&
        "$0" export plain.flex && ! FLEX_PASSPHRASE=sesame-seeds "$0" export sealed.flex"""
    (tmp_path / "out").mkdir()

    done = subprocess.run(["unshare", "-rm", "sh", "-c", script, BIN / "flex"], capture_output=True, text=True)

    assert done.returncode == 0 and "has not read yet" in done.stderr and "without a passphrase" in done.stderr, done
    assert os.listdir("out") == ["plain.flex"] and os.listdir("tmp") == []
    (tmp_path / "cell.db").write_bytes(zstandard.decompress((tmp_path / "out/plain.flex").read_bytes()))
    assert apsw.Connection("cell.db").execute("SELECT content FROM messages").get == "About the quokka42"


def test_it_overwrites_only_when_told(flex, tmp_path):
    target = tmp_path / "out.flex"
    target.write_text("mine")
    assert "exists" in flex("export", target, code=1).stderr
    assert target.read_text() == "mine"
    flex("export", target, "--yes")
    assert target.read_bytes().startswith(zstandard.FRAME_HEADER)
    assert target.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["~/.flex/registry.db", "--yes"], "flex's own folder"),
        ([".", "--yes"], "not a regular file"),
        (["nowhere/out.flex"], "no folder"),
        (["out.flex", "--encrypt"], "FLEX_PASSPHRASE"),
        (["out.flex", "--passphrase-file", os.devnull], "empty"),
    ],
)
def test_refusals_write_nothing(flex, tmp_path, arguments, says):
    assert says in flex("export", *arguments, code=1).stderr
    assert sorted(os.listdir(tmp_path)) == ["home", "tmp"]


def test_one_of_several_cells_must_be_named(flex):
    build("second")
    assert "claude_code, second" in flex("export", "out.flex", code=2).stderr
    assert flex.json("export", "out.flex", "--cell", "second")["messages"] == 2


def test_a_passphrase_is_the_same_from_a_variable_and_a_file(home, flex, tmp_path):
    assert flex.json("export", "out.flex", env={"FLEX_PASSPHRASE": "cre\u0300me brûlée"})["encrypted"]
    assert zstandard.FRAME_HEADER not in (tmp_path / "out.flex").read_bytes()
    there = {"HOME": str(tmp_path / "there")}
    flex("import", "out.flex", "--passphrase-file", home.write("words", "\ufeffcrème brûlée\r\n"), env=there)
    assert contents(env=there) == contents()
    assert files_holding(tmp_path / "tmp", "quokka42") == []


def test_a_terminal_is_asked_twice(flex):
    ours, theirs = pty.openpty()
    command = [BIN / "flex", "export", "out.flex", "--encrypt"]
    with subprocess.Popen(command, stdin=theirs, stderr=theirs, stdout=theirs, start_new_session=True) as process:
        os.close(theirs)
        shown = b""
        for prompt in (b"Passphrase: ", b"again: "):
            while prompt not in shown:
                shown += os.read(ours, 1024)
            os.write(ours, b"open sesame\n")
    os.close(ours)
    assert process.returncode == 0
    assert flex.json("import", "out.flex", env={"FLEX_PASSPHRASE": "open sesame"})["already_held"] == 2


def decrypted(sealed):
    file = io.BytesIO(sealed)
    file.name = "file"
    return b"".join(encryption.decrypt(file, "words", "export"))


def test_blocks_cannot_be_dropped_moved_or_added(monkeypatch):
    monkeypatch.setattr(encryption, "MEMORY_KIB", 64)
    plain = random.Random(1).randbytes(2 * encryption.BLOCK_BYTES)
    header, first, second, last = encryption.encrypt([plain[:5], plain[5:]], "words")
    assert decrypted(header + first + second + last) == plain
    for parts in ([first, second], [first, last], [second, first, last], [first, second, last, b"x"]):
        with pytest.raises(FlexError, match="changed or cut short"):
            decrypted(header + b"".join(parts))
