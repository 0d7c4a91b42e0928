"""Puts a text into a new session of Codex, whose command line can attach no file but an image."""

import os

import flex
from flex.serve.doctor import probe


def new_thread(program: str, text: str, env: dict[str, str]) -> str:
    """Return the id of a session in this folder that holds the text as a user's message. No model is asked."""
    message = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]}
    with probe.started([program, "app-server"], env, os.getcwd()) as server:
        server.ask("initialize", {"clientInfo": {"name": "flex", "version": flex.__version__}})
        # Given a `cwd`, Codex may mark that folder as trusted without asking.
        thread = server.ask("thread/start", {}).get("thread")
        if not (isinstance(thread, dict) and isinstance(thread.get("id"), str)):
            raise probe.Failed("named no session")
        server.ask("thread/inject_items", {"threadId": thread["id"], "items": [message]})
    return str(thread["id"])
