"""Acts as `systemctl --user` or `launchctl`: logs each call, and runs the unit for real."""

import json
import os
import plistlib
import shlex
import signal
import subprocess
import sys
from pathlib import Path

name, *arguments = sys.argv[1:]
home = Path(os.environ["HOME"])
state = home.parent / "manager"
state.mkdir(exist_ok=True)
with (state / "calls").open("a") as calls:
    calls.write(json.dumps([name, *arguments]) + "\n")


def start(command, env):
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    process = subprocess.Popen(command, env={"HOME": str(home), **env}, start_new_session=True, **quiet)
    (state / "pid").write_text(str(process.pid))


def stop():
    if (state / "pid").exists():
        pid = int((state / "pid").read_text())
        (state / "pid").unlink()
        os.kill(pid, signal.SIGTERM)


if (state / f"fail-{arguments[name == 'systemctl']}").exists():
    sys.exit("Failed to connect to bus")
if arguments[0] == "bootstrap" and (state / "busy").exists():
    (state / "busy").unlink()
    sys.exit("Bootstrap failed: 5: Input/output error")
if arguments[1:3] in (["enable", "--now"], ["disable", "--now"]):
    unit = home / ".config/systemd/user" / arguments[3]
    link = unit.parent / "default.target.wants" / unit.name
    if arguments[1] == "enable":
        settings = [line.replace("%%", "%").partition("=") for line in unit.read_text().splitlines()]
        link.parent.mkdir(exist_ok=True)
        link.symlink_to(unit)
        start(
            next(shlex.split(value.replace("$$", "$")) for key, _, value in settings if key == "ExecStart"),
            dict(shlex.split(value)[0].split("=", 1) for key, _, value in settings if key == "Environment"),
        )
    else:
        link.unlink(missing_ok=True)
        stop()
elif arguments[0] == "bootstrap":
    agent = plistlib.loads(Path(arguments[2]).read_bytes())
    start(agent["ProgramArguments"], agent["EnvironmentVariables"])
elif arguments[0] == "bootout":
    stop()
