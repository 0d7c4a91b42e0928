// Written by `flex install`. It hands the host's events to `flex hook run`, and holds no logic of its own.
import { spawn } from "node:child_process";
import { homedir } from "node:os";

const settings = "<settings>";

const wants = (event) => settings.events.includes(event);
const limitMs = (event) => (settings.seconds[event] - 1) * 1000;
const isMatched = (event, tool) => new RegExp(`^(?:${settings.matchers[event] ?? ".*"})$`).test(tool ?? "");

/** Resolves to flex's reply. Never rejects: without flex the host must go on as if there were no plugin. */
function fire(event, payload) {
  if (!wants(event) || !isMatched(event, payload.tool_name)) return Promise.resolve({});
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
    const timer = setTimeout(() => (child.kill("SIGKILL"), end()), limitMs(event));
    child.on("error", end).on("close", end);
    child.stdout.on("data", (chunk) => (printed += chunk));
    child.stdin.on("error", () => {}).end(input);
  })
    .then((printed) => JSON.parse(printed) ?? {})
    .catch(() => ({}));
}

// These hosts take context only with a prompt, so a session starts, or starts again, at its next one.
const sources = new Map();
const openings = new Map();

const restart = (session, source) => sources.set(session, source);

/** The reply to a prompt. Its context comes after that of the session's start, until a prompt has been let through. */
async function replyToPrompt(payload, isResumed) {
  const session = payload.session_id;
  const source = sources.get(session) ?? (isResumed ? "resume" : "startup");
  sources.set(session, "");
  if (source) openings.set(session, (await fire("session_start", { ...payload, prompt: "", source })).context);
  const reply = await fire("prompt", payload);
  if (reply.deny) return reply;
  const context = joined(openings.get(session), reply.context);
  openings.delete(session);
  return { ...reply, context };
}

/** The reply to a finished call. One with an `error` is a `tool_failure` too. */
async function replyToResult(call) {
  const replies = await Promise.all([fire("post_tool", call), call.error ? fire("tool_failure", call) : {}]);
  const all = (key) => joined(...replies.map((reply) => reply[key]));
  return { context: all("context"), message: all("message") };
}

const joined = (...texts) => texts.filter(Boolean).join("\n\n");

/** A command's failure, worded as Claude Code words it. */
const exitError = (code, output) => (code ? `Exit code ${code}\n${output ?? ""}`.trim() : undefined);
