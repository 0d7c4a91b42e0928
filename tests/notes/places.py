"""A folder to run flex and git in."""

import json
import subprocess

from flex.cli.app import run


class Place:
    def __init__(self, path, capsys, monkeypatch):
        self.path = path
        self.folder = path / ".flex" / "notes"
        self.stderr = ""
        self._capsys, self._monkeypatch = capsys, monkeypatch
        path.mkdir(parents=True, exist_ok=True)

    def init(self, clone_of=None):
        self.git(*(("clone", "-q", clone_of.path, ".") if clone_of else ("init", "-q", "-b", "main")))
        return self

    def git(self, *arguments):
        identity = ("-c", "user.name=dev", "-c", "user.email=dev@example.com")
        done = subprocess.run(["git", *identity, *arguments], cwd=self.path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "work")

    def text(self, *arguments, code=0, env=None):
        with self._monkeypatch.context() as patch:
            patch.chdir(self.path)
            for name, value in (env or {}).items():
                patch.setenv(name, str(value))
            self._capsys.readouterr()
            ended = run(list(map(str, arguments)))
        out, self.stderr = self._capsys.readouterr()
        assert ended == code and "internal error" not in self.stderr, out + self.stderr
        return out

    def __call__(self, *arguments, **options):
        return json.loads(self.text(*arguments, "--json", **options))

    def remember(self, text, *flags, **options):
        return self("remember", text, *flags, **options)["id"]

    def recalled(self, text, *flags, **options):
        return [row["text"] for row in self("recall", text, *flags, **options)]

    def listed(self, *flags, **options):
        return [row["text"] for row in self("notes", "list", *flags, **options)]

    def sql(self, text, **options):
        return self("search", "--cell", "notes", text, **options)

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def files(self):
        return {path.name: path.read_bytes() for path in self.folder.glob("*.md")}
