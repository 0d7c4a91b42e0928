"""What the variables for a bundle's own folder and for its data folder stand for in one install."""

import os
from dataclasses import replace
from pathlib import Path

from flex.base.errors import FlexError
from flex.base.home import Home
from flex.base.system.paths import is_within
from flex.install.bundles import pinned
from flex.install.bundles.manifest import Bundle, Server
from flex.install.bundles.parts import DATA_VARIABLE, ROOT_VARIABLE
from flex.install.storage import copies
from flex.install.translate.outcomes import Unsupported


class BundlePaths:
    def __init__(self, bundle: Bundle, home: Home, project: str | None) -> None:
        self._bundle, self._home, self._project = bundle, home, project
        self.data = pinned.data_folder(home, bundle.name)
        self.needs_data = False
        """Something has been given the path of the data folder, which must then exist."""

    def folder(self) -> str:
        """Return the bundle's folder: in a project, by a path that holds for teammates."""
        folder = self._bundle.folder
        if folder is None:
            raise FlexError(
                f"the bundle '{self._bundle.name}' uses {{bundle_dir}} but has no folder", hint="give it one"
            )
        if not self._project:
            return str(folder)
        real, root = os.path.realpath(folder), os.path.realpath(self._project)
        if not is_within(real, root):
            raise FlexError(
                f"{folder} is outside the project, so teammates would not have its files; nothing was changed",
                hint="move the bundle into the project, or install it at user scope",
            )
        return "." if real == root else "./" + os.path.relpath(real, root).replace(os.sep, "/")

    def in_text(self, text: str) -> str:
        """Return a prompt with the folders in it, and with the servers' tools by the names that they get."""
        text = ROOT_VARIABLE.sub(lambda _: self._root_in_text(), text)
        text = DATA_VARIABLE.sub(lambda _: self._data_in_text(), text)
        return self._bundle.with_plain_tools(text)

    def in_server(self, server: Server) -> Server:
        """Return the server with `{bundle_dir}` for its root and `{data_dir}` for its data folder."""

        def spell(text: str) -> str:
            if DATA_VARIABLE.search(text):
                if self._project:
                    raise Unsupported("its data folder differs on each machine", "install it at user scope")
                self.needs_data = True
            return DATA_VARIABLE.sub("{data_dir}", ROOT_VARIABLE.sub("{bundle_dir}", text))

        env = {key: spell(value) for key, value in server.env.items()}
        return replace(server, command=spell(server.command), args=list(map(spell, server.args)), env=env)

    def _root_in_text(self) -> str:
        if self._project and (portable := copies.portable_folder(self._home, self._bundle.folder)):
            return portable
        return self.folder().replace(os.sep, "/")

    def _data_in_text(self) -> str:
        if self._project:
            usual = f"${{FLEX_HOME:-$HOME/.flex}}/plugin-data/{self._bundle.name}"
            return copies.portable_folder(self._home, self._bundle.folder, data=True) or usual
        self.needs_data = True
        return Path(self.data).as_posix()
