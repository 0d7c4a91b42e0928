"""Runs one turn of Droid over its JSON-RPC.

Its terminal interface works through the same protocol. A plain `droid exec` runs no hook at a prompt.
"""

import argparse
import json
import os
import subprocess
import uuid

PROTOCOL = ("--input-format", "stream-jsonrpc", "--output-format", "stream-jsonrpc")


class Droid:
    def __init__(self):
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(["droid", "exec", *PROTOCOL], stdin=pipe, stdout=pipe, text=True)

    def ask(self, method, **params):
        name = str(uuid.uuid4())
        self._send(type="request", id=name, method=f"droid.{method}", params=params)
        response = self._until(lambda message: message.get("id") == name)
        assert "result" in response, response
        return response["result"]

    def start(self, autonomy):
        settings = {"modelId": "custom:mock-0", "autonomyLevel": autonomy, "blockOnMcpLoad": True}
        return self.ask("initialize_session", machineId="mock", cwd=os.getcwd(), **settings)

    def turn(self, prompt):
        self.ask("add_user_message", text=prompt)
        self._until(lambda message: '"agent_turn_completed"' in json.dumps(message))

    def end(self):
        self.process.communicate()

    def _send(self, **message):
        print(json.dumps({"jsonrpc": "2.0", "factoryApiVersion": "1.0.0", **message}), file=self.process.stdin)
        self.process.stdin.flush()

    def _until(self, is_awaited):
        for line in self.process.stdout:
            print(line, end="")
            message = json.loads(line)
            if message.get("method") == "droid.request_permission":
                # Nobody is there to approve a call.
                self._send(type="response", id=message["id"], result={"selectedOption": "cancel"})
            if is_awaited(message):
                return message
        raise SystemExit("Droid ended early")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("prompt")
    parser.add_argument("--auto", default="off")
    parser.add_argument("--compact", action="store_true", help="after the turn")
    options = parser.parse_args()
    droid = Droid()
    droid.start(options.auto)
    droid.turn(options.prompt)
    if options.compact:
        droid.ask("compact_session")
    droid.end()
