"""Which paths hold credentials, by their names and those of what they link to."""

from __future__ import annotations

import os
import posixpath

from flex.folders.walk.names import CREDENTIALS, file_reason, folder_reason
from flex.ready.rules import ASK, DENY, Finding

_LOGINS = """/.aws/credentials /.netrc /_netrc /.git-credentials /.pgpass /.vault-token /.docker/config.json
    /.kube/config /gh/hosts.yml /glab-cli/config.yml /.config/hub /.codex/auth.json /.claude/.credentials.json
    /.gemini/oauth_creds.json /opencode/auth.json /credentials.tfrc.json /application_default_credentials.json
    /kilo/auth.json /.grok/auth.json /.factory/auth.json /.factory/auth.v2.file /.factory/auth.v2.key
    /etc/shadow /etc/gshadow /etc/master.passwd .keychain .keychain-db /logins.json /key4.db /cookies.sqlite"""
_LOGIN_ENDS = (*_LOGINS.split(), "/login data", "/default/cookies")
_OTHER_ENDS = ("/environ", "/.m2/settings.xml", "/.gradle/gradle.properties", "/.terraformrc", "/.databrickscfg")
_STORES = ("/.config/gcloud/", "/run/secrets/", "/ssl/private/", "/library/keychains/", "/share/keyrings/")
_PUBLIC_NAMES = ("known_hosts", "authorized_keys", "cert.pem", "fullchain.pem", "chain.pem", "cacert.pem", "ca.pem")
_PUBLIC_MARKS = ("example", "sample", "template", ".pub", "public")
_PUBLIC_FOLDERS = ("/node_modules/", "/site-packages/", "/testdata/", "/fixtures/", "/locales/", "/ssl/certs/")
_PATTERNS = (".env*", "*.env", ".env.*", "*.pem", "*.key", "id_*")


def reading(path: str) -> Finding | None:
    """Return what reading a path calls for. The user's own logins are denied; a project's secrets are asked about."""
    if os.path.islink(path):
        return _by_name(path) or _by_name(os.path.realpath(path))
    return _by_name(path)


def _by_name(path: str) -> Finding | None:
    lower = "/" + posixpath.normpath(path.replace("\\", "/").lower()).lstrip("/")
    folder, _, name = lower.rpartition("/")
    is_public = name in _PUBLIC_NAMES or any(mark in name for mark in _PUBLIC_MARKS)
    if is_public or any(part in lower for part in _PUBLIC_FOLDERS) or lower.endswith(("/.ssh/config", "/.aws/config")):
        return None
    if lower.endswith(_LOGIN_ENDS) or (folder.endswith("/.ssh") and name.startswith("id_")):
        return Finding(DENY, f"reads {path}, which holds the user's logins or keys")
    # A project's `.docker` holds its Dockerfiles.
    in_store = CREDENTIALS in map(folder_reason, lower.replace("/.docker", "").split("/"))
    in_store = in_store or any(store in lower + "/" for store in _STORES)
    is_named_so = file_reason(name) == CREDENTIALS or name in _PATTERNS or name.startswith("ssh_host_")
    if in_store or is_named_so or lower.endswith(_OTHER_ENDS):
        return Finding(ASK, f"reads {path}, which may hold credentials")
    return None
