// pi stores such a message apart from the user's words and the tools' results.
const aside = (content, display = false) => ({ customType: settings.id, content, display });
const entry = (content, display) => ({ type: "custom_message", ...aside(content, display) });
const textsOf = (content = []) => content.flatMap((part) => (part.type === "text" ? [part.text] : []));

function about({ cwd, sessionManager }) {
  // A session that pi was told not to save has no file.
  return { session_id: sessionManager.getSessionId(), cwd, transcript_path: sessionManager.getSessionFile() ?? null };
}

const call = ({ toolName, input }, context) => ({ ...about(context), tool_name: toolName, tool_input: input });

function failureOf({ isError, content }) {
  if (!isError) return undefined;
  const output = textsOf(content).join("\n");
  const exited = /Command exited with code (\d+)$/.exec(output.slice(-40));
  return exited ? exitError(exited[1], output.slice(0, -exited[0].length)) : output || "The tool reported an error";
}

function shown(reply, context) {
  if (reply.message) context.ui.notify(reply.message, "info");
  return reply;
}

export default function (pi) {
  // The context that waits for the model's next request.
  let waiting = "";
  let lastReply = "";
  const hold = (text) => void (waiting = joined(waiting, text));
  const release = () => {
    const text = waiting;
    waiting = "";
    return text;
  };

  pi.on("session_start", ({ reason }, context) => {
    const isResumed = context.sessionManager.getEntries().some(({ message }) => message?.role === "assistant");
    const source = reason === "new" ? "clear" : "startup";
    restart(about(context).session_id, isResumed ? "resume" : source);
  });
  pi.on("input", async ({ text, source }, context) => {
    if (source === "extension") return undefined;
    const reply = shown(await replyToPrompt({ ...about(context), prompt: text }), context);
    if (!reply.deny) return hold(reply.context);
    if (context.hasUI) context.ui.notify(reply.deny, "error");
    else console.error(reply.deny);
    return { action: "handled" };
  });
  pi.on("before_agent_start", () => (waiting ? { message: aside(release()) } : undefined));
  pi.on("tool_call", async (event, context) => {
    const reply = shown(await fire("pre_tool", call(event, context)), context);
    if (reply.deny) return { block: true, reason: reply.deny };
    const input = reply.input ?? event.input;
    if (reply.ask) {
      const subject = input.command ?? JSON.stringify(input).slice(0, 2000);
      // Without a terminal the answer is no.
      const agreed = await context.ui.confirm(`A hook asks about ${event.toolName}`, joined(reply.ask, subject));
      if (!agreed) return { block: true, reason: joined(reply.ask, "The user did not confirm this call.") };
    }
    if (reply.input) {
      // The tool gets this very object.
      for (const key of Object.keys(event.input)) delete event.input[key];
      Object.assign(event.input, input);
    }
    return hold(reply.context);
  });
  pi.on("tool_result", async (event, context) => {
    const result = { tool_output: textsOf(event.content).join("\n"), error: failureOf(event) };
    hold(shown(await replyToResult({ ...call(event, context), ...result }), context).context);
  });
  pi.on("turn_end", ({ message, entries }) => {
    lastReply = textsOf(message.content).at(-1) ?? "";
    return waiting ? { entries: [...entries, entry(release())] } : undefined;
  });
  pi.on("agent_before_settle", async ({ entries, outcome }, context) => {
    const { deny } = shown(await fire("stop", { ...about(context), reply: lastReply }), context);
    if (!deny || outcome !== "completed") return undefined;
    return { entries: [...entries, entry(deny, true)], continue: true };
  });
  const compaction = ({ reason }, context) => ({ ...about(context), source: reason === "manual" ? reason : "auto" });
  pi.on("session_before_compact", async (event, context) => void (await fire("pre_compact", compaction(event, context))));
  pi.on("session_compact", async (event, context) => {
    restart(about(context).session_id, "compact");
    await fire("post_compact", compaction(event, context));
  });
  pi.on("session_shutdown", async ({ reason }, context) => {
    if (reason !== "reload") await fire("session_end", { ...about(context), source: reason });
  });
}
