"""Windows' paths and WSL's view of them, which must be right on every system, since history travels."""

import os
import socket
import threading

import pytest

import flex as flex_api
from flex.base import service_socket
from flex.base.home import Home
from flex.base.locks import Lock
from flex.base.paths import absolute
from flex.base.system import paths, programs, wsl
from flex.cell.refresh import refresh
from flex.history import setup
from flex.history.readers.claude_code import parser
from flex.hooks.claude import conditions
from flex.serve.service.managers import StartupFolder
from tests.history.readers.transcripts import Claude
from tests.install.configs import run
from tests.support import posix_only


def built(home, *sessions):
    for session in sessions:
        session.save(home)
    refresh(Home(), setup.set_up(Home(), setup.find_module("claude-code"), embed=False))


def rows(query):
    with flex_api.connect() as history:
        return [tuple(row.values()) for row in history.query(query)]


def editing(name, cwd, path):
    edit = {"file_path": path, "old_string": "a", "new_string": "b"}
    return Claude(name, cwd=cwd).user(f"mend {name}").tool("Edit", edit, "done")


@pytest.mark.parametrize(
    ("path", "folder", "expected"),
    [
        (r"C:\Work\Shop\src", r"C:\Work\Shop", True),
        ("c:/work/shop/src", "C:\\Work\\Shop\\", True),
        (r"\\?\C:\Work\Shop", r"c:\work", True),
        (r"\\?\UNC\nas\Share\a", r"\\NAS\share", True),
        (r"C:\Work", "C:\\", True),
        (r"C:\Work\Shopping", r"C:\Work\Shop", False),
        (r"D:\Work\Shop", r"C:\Work\Shop", False),
        ("/work/Shop", "/work/shop", False),
        ("/work/shop\\src", "/work/shop", False),
    ],
)
def test_a_path_is_judged_by_the_rules_of_its_own_system(path, folder, expected):
    assert paths.is_within(path, folder) is expected


@pytest.mark.parametrize(
    "spelt", ["src/a.py", r".\src\a.py", "c:/shop/src/a.py", r"\\?\C:\shop\src\a.py", "/c/shop/src/a.py"]
)
def test_a_file_has_one_spelling(spelt):
    assert absolute(spelt, r"c:\shop") == absolute("file:///c%3A/shop/src/a.py", None) == r"C:\shop\src\a.py"


def test_sessions_in_each_spelling_share_their_project_and_file(home):
    sessions = [editing("one", r"C:\work\shop", r"C:\work\shop\src\a.py"), editing("two", "c:/work/shop", "src/a.py")]
    built(home, *sessions, Claude("three", cwd=r"C:\work\shop\.claude\worktrees\fix").turn("and here", "Yes."))

    assert rows("SELECT DISTINCT project, project_root FROM sessions") == [("shop", r"C:\work\shop")]
    assert rows("SELECT path, count(*) FROM file_events GROUP BY 1") == [(r"C:\work\shop\src\a.py", 2)]
    assert '"path": "src\\\\a.py"' in run("search", f"@recap session={sessions[0].id}", "--json").stdout


@pytest.mark.parametrize("named", [r"C:\Work\Secret", "c:/work/secret/", "/c/work/secret"])
def test_an_exclusion_holds_for_subfolders_in_any_case(home, named):
    home.write(".flex/config.toml", f"[history]\nexclude_projects = ['{named}']\n")
    folders = [r"c:\work\SECRET\src", r"\\?\C:\Work\Secret", r"C:\Work\Shop"]
    built(home, *(Claude(f"s{number}", cwd=cwd).turn("hello", "Hi.") for number, cwd in enumerate(folders)))

    assert rows("SELECT primary_cwd FROM sessions") == [(r"C:\Work\Shop",)]


def test_an_exclusion_names_the_profile_as_windows_would_take_it(home):
    named = [r"%userprofile%\a", r"$Env:UserProfile\b\**", r"${env:USERPROFILE}\c", r"~\d\**"]
    listed = ", ".join(f"'{each}'" for each in named)
    home.write(".flex/config.toml", f"[history]\nexclude_projects = [{listed}]\n")
    built(home, *(Claude(name, cwd=str(home / name)).turn("hello", "Hi.") for name in "abcde"))

    assert rows("SELECT project FROM sessions") == [("e",)]


def test_a_session_that_names_the_bare_prefix_of_long_paths_is_read(home):
    built(home, editing("one", r"C:\shop", "\\\\?\\"), editing("two", "/shop", "\\\\?\\"))

    assert rows("SELECT count(*) FROM sessions") == [(2,)]


def test_lines_to_type_suit_powershell(monkeypatch):
    monkeypatch.setattr(programs, "WINDOWS", True)

    assert programs.line_in_folder(r"C:\Zoë's [1]", "go") == r"cd -LiteralPath 'C:\Zoë''s [1]' -ErrorAction Stop; go"
    assert programs.line_with_variable("A", "b", "go") == "$env:A = 'b'; go"


@pytest.mark.parametrize("named", [r"C:\temp\new", r"C:\Users\ann", r"D:\work"])
def test_backslashes_between_double_quotes_are_refused_and_never_misread(home, named):
    home.write(".flex/config.toml", f'[history]\nexclude_projects = ["{named}"]\n')
    Claude().turn("hello", "Hi.").save(home)

    assert "in single quotes" in run("init", "--module", "claude-code", "--no-embed", code=1).stderr


@pytest.mark.parametrize("pattern", ["//c/shop/src/*.py", "src/**", "*.PY", "~/src/a.py"])
def test_a_hooks_condition_takes_a_windows_path(pattern):
    assert conditions._is_path(pattern, r"c:\Shop\src\a.py", r"C:\shop", r"C:\shop")
    assert not conditions._is_path(pattern, r"D:\shop\lib\a.js", r"C:\shop", r"C:\shop")


def test_a_batch_file_gets_its_arguments_as_text():
    line = programs.line_for_batch_file([r"C:\npm\npx.cmd", 'a&b".js', "%PATH%", "C:\\"], "cmd.exe")

    assert line == r'''"cmd.exe" /d /e:on /v:off /c ""C:\npm\npx.cmd" "a&b"".js" "%%cd:~,%PATH%%cd:~,%" "C:\\""'''
    with pytest.raises(ValueError, match="several lines"):
        programs.line_for_batch_file(["npx.cmd", "a\ncalc"], "cmd.exe")


def test_a_program_is_never_taken_from_the_current_folder(home, tmp_path):
    for name in ("git/cmd/git.exe", "git/bin/bash.exe", "node/npx", "node/npx.cmd", "system/bash.exe"):
        home.write(name, "")
    (tmp_path / "npx.exe").touch()
    path = os.pathsep.join(["", ".", *(str(home / folder) for folder in ("system", "git/cmd", "node"))])

    assert programs.find_on_windows("npx", path) == str(home / "node/npx.cmd")
    assert programs.find_on_windows("bash", path) == str(home / "git/bin/bash.exe")


def test_the_logon_script_keeps_odd_folders_as_text(home):
    windows = Home({"USERPROFILE": str(home.path), "FLEX_HOME": str(home / "100% & Zoë")}, "win32")

    ((path, script),) = StartupFolder(windows).files().items()

    assert paths.is_within(path, str(home / "AppData/Roaming/Microsoft/Windows/Start Menu/Programs/Startup"))
    assert 'set "FLEX_HOME=%USERPROFILE%/100%% & Zoë"\r\n' in script.decode().replace("\\", "/")


def test_on_a_port_neither_end_talks_to_a_stranger(monkeypatch):
    monkeypatch.setattr(service_socket, "ON_A_PORT", True)
    home, heard = Home(), []
    home.make("run")

    def serve(admit):
        with listener.accept()[0] as link:
            if admit(link):
                heard.append(link.recv(100))
                link.sendall(service_socket.ACCEPTED + b"an answer" if heard[-1] else b"")

    def ask(admit):
        server = threading.Thread(target=serve, args=[admit])
        server.start()
        reply = service_socket.exchange(home, "a query", 60, lambda _: True)
        server.join()
        return reply

    with Lock(home, service_socket.LOCK), service_socket.listen(home) as listener:
        assert ask(lambda link: service_socket.admit(home, link)) == b"an answer"
        assert ask(lambda link: link.send(link.recv(100))) == b""
        with socket.create_connection(listener.getsockname()) as stranger:
            stranger.sendall(b"x" * service_socket.PASSWORD_BYTES)
            serve(lambda link: service_socket.admit(home, link))
    assert heard == [b"a query\n", b""]


def test_a_reader_that_fails_on_every_file_fails_the_install(home, monkeypatch):
    Claude().turn("hello", "Hi.").save(home)
    monkeypatch.setattr(parser.Parser, "__init__", None)

    done = run("install", "claude-code", "--no-embed", code=1)

    assert "no file of claude_code could be read" in done.stderr
    assert "Start a new" not in done.stdout


@posix_only("WSL inside it")
def test_wsl_offers_the_windows_sides_history_and_gives_it_this_sides_paths(home, tmp_path, monkeypatch, request):
    drive = tmp_path / "win c"
    mounted = str(drive).replace(" ", r"\040")
    table = home.write("mounts", rf"C:\134 {mounted} 9p rw,noatime,aname=drvfs;path=C:\;uid=1000,mmap 0 0")
    monkeypatch.setattr(wsl, "MOUNTS", str(table))
    wsl.drives.cache_clear()
    request.addfinalizer(wsl.drives.cache_clear)
    profile = type(home)(drive / "Users/ann")
    for folder in ("Users/ann/AppData", "Users/Public/AppData", "wsl-shop/.git"):
        (drive / folder).mkdir(parents=True)
    editing("windows", r"c:\wsl-shop", r"C:\wsl-shop\a.py").save(profile)
    Claude("share", cwd=r"\\wsl.localhost\Ubuntu\srv\blog").turn("hello", "Hi.").save(profile)
    editing("linux", f"{drive}/wsl-shop", "a.py").save(home)

    offer = f"flex init --module claude-code --path '{profile / '.claude'}'"
    assert offer in run("install", "claude-code", "--no-embed").stderr
    run("init", "--module", "claude-code", "--path", profile / ".claude", "--no-embed")

    assert rows("SELECT DISTINCT project_root FROM sessions ORDER BY project") == [
        ("/srv/blog",),
        (f"{drive}/wsl-shop",),
    ]
    assert rows("SELECT path, count(*) FROM file_events GROUP BY 1") == [(f"{drive}/wsl-shop/a.py", 2)]
    assert "Windows side" not in run("install", "claude-code", "--no-embed").stderr
