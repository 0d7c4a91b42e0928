// Written by `flex install`. It hands the host's events to `flex hook run`, and holds no logic of its own.
import { spawn } from "node:child_process";
import { homedir } from "node:os";

const settings = "<settings>";
const LIMIT_MS = 14000;

const wants = (event) => settings.events.includes(event);

/** Resolves to flex's reply. Never rejects: without flex the host must go on as if there were no plugin. */
function fire(event, payload) {
  if (!wants(event)) return Promise.resolve({});
  return new Promise((resolve) => {
    const [program, ...words] = [...settings.command, event, ...settings.options];
    const input = JSON.stringify(payload);
    const child = spawn(program.replace(/^~(?=\/)/, homedir), words, {
      env: { ...process.env, ...settings.env },
      stdio: ["pipe", "pipe", "ignore"],
      // A host may exit right after a turn, and the capture must outlive it.
      detached: event === "stop" && process.platform !== "win32",
      windowsHide: true,
    });
    let printed = "";
    const end = () => {
      clearTimeout(timer);
      resolve(printed);
    };
    const timer = setTimeout(() => (child.kill("SIGKILL"), end()), LIMIT_MS);
    child.on("error", end).on("close", end);
    child.stdout.on("data", (chunk) => (printed += chunk));
    child.stdin.on("error", () => {}).end(input);
  })
    .then((printed) => JSON.parse(printed) ?? {})
    .catch(() => ({}));
}

// These hosts take context only with a prompt, so a session starts, or starts again, at its next one.
const sources = new Map();

const restart = (session, source) => sources.set(session, source);

/** The context for a prompt, after that of the session's start if this is its first. */
async function contextFor(payload, isResumed) {
  const source = sources.get(payload.session_id) ?? (isResumed ? "resume" : "startup");
  sources.set(payload.session_id, "");
  const start = source ? await fire("session_start", { ...payload, prompt: "", source }) : {};
  const prompt = await fire("prompt", payload);
  return [start.context, prompt.context].filter(Boolean).join("\n\n");
}
