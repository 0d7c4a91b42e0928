"""Why pip or uv failed, from what it printed.

install.sh also runs this file by itself, with that output on stdin, before flex is installed. So it imports no flex.
"""

import platform
import re
import sys
from typing import NamedTuple


class Cause(NamedTuple):
    what: str
    hint: str
    other_versions_may_help: bool = False
    package: str = ""
    """The one that has no build, if that is the cause."""


_FULL_DISK = Cause("the disk is full", "free 600 MB in your home folder and in TMPDIR, and run this again")
_DENIED = Cause("a folder cannot be written", "run this outside any sandbox, or make the folder named above writable")
_CERTIFICATE = Cause(
    "the package index's certificate is not trusted",
    "behind a company proxy, set SSL_CERT_FILE and PIP_CERT to its certificate bundle, and run this again",
)
_REFUSED = Cause("the package index refused the request", "check your login for it in pip's or uv's settings")
_NETWORK = Cause(
    "the package index cannot be reached", "check the network, HTTPS_PROXY, and any mirror in pip's or uv's settings"
)
_NOT_OFFERED_HINT = "check the network, and any mirror and your login for it in pip's or uv's settings"
_UNKNOWN = Cause("the installer failed", "see its words above, and run this again", other_versions_may_help=True)

# In this order, since after any of these pip goes on to say that it found no version.
_SIGNS = (
    (r"No space left|Disk quota exceeded|not enough space on the disk", _FULL_DISK),
    (r"CERTIFICATE_VERIFY_FAILED|invalid peer certificate|UnknownIssuer", _CERTIFICATE),
    (r"\b40[137] (?:Unauthorized|Forbidden|Proxy|Client Error|Error)|HTTP error 40[137]\b", _REFUSED),
    (
        r"NewConnectionError|ProxyError|ConnectTimeout|ReadTimeout|NameResolutionError|Connection reset|dns error"
        r"|error sending request|tcp connect error|operation timed out|too many 5\d\d error|status server error",
        _NETWORK,
    ),
    (r"Permission denied|Read-only file system|Operation not permitted", _DENIED),
)
_NAME = r"([A-Za-z0-9][\w.-]*)"
_NO_BUILD = (
    rf"No matching distribution found for {_NAME}",
    rf"Failed (?:building wheel for|to build) [`']?{_NAME}",
    rf"{_NAME}(?:[<>=!]\S*)? (?:has|have) no (?:usable )?wheels",
    rf"{_NAME}(?:[<>=!]\S*)? was not found in the",
    rf"no versions? of {_NAME}",
)


def cause_of(output: str) -> Cause:
    # uv wraps its lines.
    text = " ".join(output.split())
    for sign, cause in _SIGNS:
        if re.search(sign, text):
            return cause
    for sign in _NO_BUILD:
        if found := re.search(sign, text):
            return Cause(
                f"the package index has no build of {found[1]} for {this_system()}",
                "flex needs Python 3.11 to 3.14 on macOS 12, Windows 10, Linux with glibc 2.28, or later ones;"
                " if you have those, check any mirror in pip's or uv's settings",
                other_versions_may_help=True,
                package=found[1],
            )
    return _UNKNOWN


def cause_of_failed_build(output: str) -> Cause:
    """Return why flex's own wheel could not be built.

    What builds flex is pure Python, so the system is not to blame. pip says no more of an index that answers 403.
    """
    cause = cause_of(output)
    if cause.package and cause.package != "flexcell":
        return Cause(f"the package index did not offer {cause.package}", _NOT_OFFERED_HINT)
    return cause


def this_system() -> str:
    system = platform.system()
    if system == "Darwin":
        system = f"macOS {platform.mac_ver()[0]}"
    return f"Python {sys.version_info[0]}.{sys.version_info[1]} on {system} ({platform.machine()})"


if __name__ == "__main__":
    named = cause_of_failed_build(sys.stdin.buffer.read().decode(errors="replace"))
    print(named.what, named.hint, sep="\n")
