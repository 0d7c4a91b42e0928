"""What a name alone says: that a file holds credentials or is binary, or that a folder is a tool's."""

from __future__ import annotations

import re

CREDENTIALS = "credentials"
BINARY = "binary"
TOOL_FOLDER = "tool folder"

_TOOL_FOLDERS = """.git .hg .svn .jj .bzr node_modules bower_components __pycache__ .venv .tox .nox .mypy_cache
    .pytest_cache .ruff_cache .ipynb_checkpoints .gradle .terraform .next .nuxt .svelte-kit .turbo .parcel-cache
    .obsidian .trash .Trash .stversions __MACOSX .flex .flexcell"""
_CREDENTIAL_FOLDERS = ".ssh .aws .azure .gnupg .kube .docker .password-store .secrets"
_BINARY_ENDINGS = """png jpg jpeg gif webp avif heic bmp ico icns tif tiff psd pdf doc docx xls xlsx ppt pptx odt ods
    epub zip gz tgz bz2 xz zst 7z rar tar jar whl egg dmg iso deb rpm mp3 mp4 m4a mov avi mkv webm wav flac ogg woff
    woff2 ttf otf eot so dylib dll exe o a class pyc pyo pyd wasm rlib sqlite sqlite3 db-wal db-shm npy npz pkl onnx pt
    safetensors gguf parquet ds_store swp swo"""
_SECRET_ENDINGS = """env envrc pem key p8 p12 pfx ppk jks keystore keytab kdbx gpg ovpn tfstate tfvars netrc npmrc
    pypirc pgpass htpasswd git-credentials dockercfg s3cfg boto vault-token kubeconfig secret secrets credentials
    token"""
_FOLDERS = dict.fromkeys(_TOOL_FOLDERS.split(), TOOL_FOLDER) | dict.fromkeys(_CREDENTIAL_FOLDERS.split(), CREDENTIALS)
_ENDINGS = dict.fromkeys(_BINARY_ENDINGS.split(), BINARY) | dict.fromkeys(_SECRET_ENDINGS.split(), CREDENTIALS)
_SECRET_WITHOUT_A_DOT = ("credentials", "secrets", "kubeconfig", "htpasswd")
_DATA = r"\.(?:json|ya?ml|toml|ini|cfg|conf|txt|csv|xml|properties)"
_CREDENTIAL = re.compile(
    rf"""\.env[ ._-].*(?<!example)(?<!sample)(?<!template)(?<!dist)
    | id_(?:rsa|dsa|ecdsa|ed25519)(?!.*\.(?:pub|py|js|ts|go|rs|md)$).*
    | \.?(?:credentials?|secrets?|passwords?)(?:[._-][\w.-]*)?{_DATA}
    | (?:client_secret|service[_-]?account)[\w.-]*\.json
    | (?:auth|token|oauth_creds)\.json | _netrc | \.my\.cnf | \.dev\.vars | terraform\.tfstate\..*
    | \.\w+_history | cookies\.txt | .*accesskeys\.csv | rclone\.conf | wp-config\.php | local\.settings\.json""",
    re.VERBOSE | re.DOTALL,
).fullmatch
_CREDENTIAL_ENDINGS = (".tfvars.json", "credentials.json", "secrets.json", "secrets.yaml", "secrets.yml")
_COPY = re.compile(r"#?(.+?)(?:[~#]|\.(?:bak|backup|old|orig|save))", re.DOTALL).fullmatch
_COPY_ENDINGS = ("~", "#", ".bak", ".backup", ".old", ".orig", ".save")

folder_reason = _FOLDERS.get


def file_reason(name: str) -> str | None:
    """Say why a file of this name is left out, or return None."""
    name = name.lower()
    _, dot, ending = name.rpartition(".")
    if ending in _ENDINGS and (dot or ending in _SECRET_WITHOUT_A_DOT):
        return _ENDINGS[ending]
    if _CREDENTIAL(name) or name.endswith(_CREDENTIAL_ENDINGS):
        return CREDENTIALS
    # An editor's or a person's copy holds what the original does.
    if name.endswith(_COPY_ENDINGS):
        copy = _COPY(name)
        if copy and file_reason(copy[1]) == CREDENTIALS:
            return CREDENTIALS
    # In a worktree or submodule, `.git` is a file.
    return TOOL_FOLDER if name == ".git" else None
