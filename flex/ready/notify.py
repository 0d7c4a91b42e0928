"""The ready hook `notify`: tells the user that the agent has stopped."""

import os
import subprocess
import sys

from flex.base.system import programs
from flex.hook import Event, Reply

SECONDS = 5
# The text reaches each script as a variable, since a folder's name must never become code.
_APPLESCRIPT = 'display notification (system attribute "FLEX_NOTICE") with title "flex"'
_POWERSHELL = (
    "Add-Type -AssemblyName System.Windows.Forms; $icon = New-Object Windows.Forms.NotifyIcon; "
    "$icon.Icon = [Drawing.SystemIcons]::Information; $icon.Visible = $true; "
    "$icon.ShowBalloonTip(5000, 'flex', $env:FLEX_NOTICE, 'Info')"
)


def handle(event: Event, *command: str) -> Reply | None:
    # The agent's answer is left out: notices show on locked screens, and the user's command may send them far.
    text = f"{event.host} has finished in {os.path.basename(event.cwd) or event.cwd}."
    # Windows looks for a program in the current folder first, and that may be a stranger's clone.
    os.chdir(os.path.expanduser("~"))
    if command:
        subprocess.run([*command, text], stdout=subprocess.DEVNULL, check=True)
    elif not _show_on_desktop(text):
        return Reply(message=text)
    return None


def _show_on_desktop(text: str) -> bool:
    command = {
        "darwin": ["osascript", "-e", _APPLESCRIPT],
        "win32": ["powershell", "-NoProfile", "-Command", _POWERSHELL],
    }.get(sys.platform, ["notify-send", "--", "flex", text])
    if not programs.find(command[0]):
        return False
    try:
        env = os.environ | {"FLEX_NOTICE": text}
        return not subprocess.run(command, env=env, capture_output=True, timeout=SECONDS, check=False).returncode
    except subprocess.TimeoutExpired:
        return False
