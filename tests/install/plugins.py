"""Git repositories with bundles of our own, outside the scratch home."""

import os
import subprocess
from pathlib import Path

SERVER = """#!/usr/bin/env python3
import json, os, sys
open(os.path.expanduser("~/server-ran"), "w").write(json.dumps([sys.argv[1:], os.environ.get("RULES")]))
for line in sys.stdin:
    asked = json.loads(line)
    if "id" in asked:
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], "result": {"tools": [{"name": "find"}]}}), flush=True)
"""
TICKETS = {
    "bundle.toml": """name = "tickets"
[servers.tickets]
command = "{bundle_dir}/serve"
args = ["--stdio"]
env = { TICKETS_TOKEN = "${TICKETS_TOKEN}", RULES = "{bundle_dir}/rules" }
approve = ["find"]
[hooks.guard]
on = "pre_tool"
command = ["sh", "{bundle_dir}/guard.sh"]
""",
    "serve": SERVER,
    "guard.sh": "echo first guard >&2; exit 2\n",
    "skills/triage/SKILL.md": "---\nname: triage\ndescription: Do\nallowed-tools: Bash(gh:*)\n---\n!`gh issue list`\n",
}


def git(folder, *arguments, stdin=None):
    command = ["git", "-c", "user.name=A", "-c", "user.email=a@example.test", *arguments]
    return subprocess.run(command, cwd=folder, input=stdin, check=True, capture_output=True).stdout.decode().strip()


def write(folder, files):
    """A Path stands for a link to it, and None for no file."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        if isinstance(content, Path):
            os.symlink(content, path)
        elif content is not None:
            path.write_text(content, newline="")
            path.chmod(0o755 if content.startswith("#!") else 0o644)
    return folder


class Repository:
    def __init__(self, path, files):
        self.path, self.url = path, "file:///" + path.as_posix().lstrip("/")
        path.mkdir(parents=True)
        git(path, "init", "-q", "-b", "main", "--template=")
        self.first = self.commit(files)

    def commit(self, files):
        write(self.path, files)
        git(self.path, "add", "-A")
        git(self.path, "commit", "-qm", "change")
        return git(self.path, "rev-parse", "HEAD")

    def serve_as(self, home, url):
        """Have the user's own git config lead a remote address here."""
        with open(home / ".gitconfig", "a", newline="") as config:
            # Under Wine it is Linux's git that reads this.
            served = self.url.replace("/Z:", "")
            config.write(f'[url "{served}"]\n\tinsteadOf = {url}\n')


def copies(home):
    """Every copy and workspace that is on the disk."""
    return sorted([*home.path.glob(".flex/bundle-copies/*"), *Path(os.environ["TMPDIR"]).glob("flex-bundle-*")])
