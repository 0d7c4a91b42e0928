// The turn that each session is in: what was asked, and the last answer so far.
const turns = new Map();
// Each sub-agent's parent and type. Their tasks are not the user's prompts.
const subAgents = new Map();
// The sessions whose next prompt is a hook's reason to go on.
const sentBack = new Set();
const stopping = new Set();

function about(session, cwd) {
  const agent = subAgents.get(session);
  if (!agent) return { session_id: session, cwd };
  return { session_id: about(agent.parent).session_id, cwd, agent_id: session, agent_type: agent.type };
}

function created(session, parent, type) {
  if (parent) subAgents.set(session, { parent, type });
  else restart(session, "startup");
}

/** Resolves to the context for a prompt, and rejects if the prompt is blocked. */
async function asked(session, cwd, prompt) {
  const turn = { ...about(session, cwd), prompt };
  if (sentBack.delete(session)) return void turns.set(session, { ...turn, prompt: "" });
  const isResumed = !sources.has(session);
  const { deny, context } = await (turn.agent_id ? fire("subagent_start", turn) : replyToPrompt(turn, isResumed));
  if (deny) throw new Error(deny);
  turns.set(session, turn);
  return context;
}

function replied(session, text) {
  if (turns.has(session)) turns.get(session).reply = text;
}

/** Ends the turn, or has `goOn` start another with a hook's reason. */
function stop(session, goOn) {
  const turn = turns.get(session);
  turns.delete(session);
  if (!turn) return undefined;
  const settle = async () => {
    const { deny } = await fire(turn.agent_id ? "subagent_stop" : "stop", turn);
    if (!deny) return;
    sentBack.add(session);
    await goOn(deny);
  };
  const settled = settle()
    .catch(() => sentBack.delete(session))
    .finally(() => stopping.delete(settled));
  stopping.add(settled);
  return settled;
}

/** Resolves to the call's new arguments, if it has any. */
async function guard(call) {
  const { deny, input } = await fire("pre_tool", call);
  if (deny) throw new Error(deny);
  return input;
}

async function awaitsPermission(call, patterns = []) {
  const message = `The agent needs your permission for ${call.tool_name}: ${patterns.join(", ")}`;
  const notice = { session_id: call.session_id, cwd: call.cwd, message, source: "permission_prompt" };
  await Promise.all([fire("permission_request", call), fire("notification", notice)]);
}

// `opencode run` ends as soon as the session is idle.
async function dispose() {
  while (stopping.size) await Promise.all(stopping);
}

async function versionOne({ directory, client }) {
  const call = (session, tool, input) => ({ ...about(session, directory), tool_name: tool, tool_input: input });
  // The calls under way. One that throws gets no `tool.execute.after`.
  const calls = new Map();
  const models = new Map();
  const goOn = (id) => (text) =>
    client.session.prompt({ path: { id }, body: { ...models.get(id), parts: [{ type: "text", text, synthetic: true }] } });
  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      models.set(sessionID, { agent: message.agent, model: message.model });
      if (subAgents.has(sessionID)) subAgents.get(sessionID).type = message.agent;
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      const text = await asked(sessionID, directory, typed.map((part) => part.text).join("\n")).catch(async (error) => {
        // OpenCode shows an error from here without its text.
        await client.tui.showToast({ body: { message: error.message, variant: "error" } }).catch(() => {});
        throw error;
      });
      // Parts are ordered by id. A synthetic one reaches the model, and is not shown as the user's words.
      const id = `${parts.at(-1)?.id ?? `prt_${message.id}`}${settings.id}`;
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    },
    "tool.execute.before": async ({ sessionID, tool, callID }, { args }) => {
      const input = await guard(call(sessionID, tool, args));
      if (input) {
        // The tool gets this very object.
        for (const key of Object.keys(args)) delete args[key];
        Object.assign(args, input);
      }
      calls.set(callID, call(sessionID, tool, args));
    },
    "tool.execute.after": async ({ sessionID, tool, args, callID }, result) => {
      calls.delete(callID);
      const error = exitError(result?.metadata?.exit, result?.output);
      const { context } = await replyToResult({ ...call(sessionID, tool, args), tool_output: result?.output, error });
      if (context && typeof result?.output === "string") result.output += `\n\n${context}`;
    },
    "experimental.text.complete": async ({ sessionID }, { text }) => replied(sessionID, text),
    "experimental.session.compacting": async ({ sessionID }) => {
      await fire("pre_compact", about(sessionID, directory));
    },
    event: async ({ event: { type, properties } }) => {
      const { sessionID, info, part, permission, patterns, tool } = properties ?? {};
      if (type === "session.created") created(info.id, info.parentID);
      else if (type === "session.idle") stop(sessionID, goOn(sessionID));
      else if (type === "permission.asked") {
        await awaitsPermission(calls.get(tool?.callID) ?? call(sessionID, permission), patterns);
      } else if (type === "session.compacted") {
        restart(sessionID, "compact");
        await fire("post_compact", about(sessionID, directory));
      } else if (type === "message.part.updated" && part.state?.status === "error" && calls.has(part.callID)) {
        const failed = { ...calls.get(part.callID), error: part.state.error };
        calls.delete(part.callID);
        await fire("tool_failure", failed);
      }
    },
    dispose,
  };
}

async function versionTwo(host) {
  if (!host.session?.hook) return undefined;
  const { directory } = host.location;
  const call = ({ sessionID, tool, input }) => ({ ...about(sessionID, directory), tool_name: tool, tool_input: input });
  const calls = new Map();
  // This version keeps no text of a plugin's in a session, so each request gets all that the session has had.
  const contexts = new Map();
  await host.session.hook("prompt", async ({ sessionID, prompt }) => {
    if (!sources.has(sessionID) && !subAgents.has(sessionID)) {
      // A sub-agent's task comes before the word of its session.
      const session = await host.session.get({ sessionID }).catch(() => undefined);
      if (session?.parentID) created(sessionID, session.parentID, session.agent);
    }
    const text = await asked(sessionID, directory, prompt.text);
    if (text) contexts.set(sessionID, new Set(contexts.get(sessionID)).add(text));
  });
  await host.session.hook("context", ({ sessionID, system }) => {
    for (const text of contexts.get(sessionID) ?? []) system.push({ type: "text", text });
  });
  await host.session.hook("compaction", async ({ sessionID }) => {
    await fire("pre_compact", about(sessionID, directory));
    contexts.delete(sessionID);
    restart(sessionID, "compact");
  });
  await host.tool.hook("execute.before", async (event) => {
    event.input = (await guard(call(event))) ?? event.input;
    calls.set(event.id, call(event));
  });
  await host.tool.hook("execute.after", async (event) => {
    calls.delete(event.id);
    const output = event.result?.output;
    const error = event.error?.message ?? exitError(output?.exit, output?.output);
    const { context } = await replyToResult({ ...call(event), tool_output: output, error });
    if (context && Array.isArray(event.result?.content)) {
      event.result = { ...event.result, content: [...event.result.content, { type: "text", text: context }] };
    }
  });
  const goOn = (sessionID) => (text) => host.session.prompt({ sessionID, text });
  // A prompt that comes during this hook keeps the run going. Where it is missing, the run's end stands in.
  const atIdle = async ({ sessionID }) => {
    // The event with the last answer comes only after this hook.
    const messages = await host.session.context({ sessionID }).catch(() => []);
    const answer = messages.findLast((message) => message.type === "assistant");
    const text = answer?.content.findLast((part) => part.type === "text")?.text;
    if (text) replied(sessionID, text);
    await stop(sessionID, goOn(sessionID));
  };
  await Promise.resolve(host.session.hook("experimental.idle", atIdle)).catch(() => {});
  const follow = async () => {
    for await (const { type, data } of host.event.subscribe()) {
      if (type === "session.created") created(data.sessionID, data.parentID, data.agent);
      else if (type === "session.text.ended") replied(data.sessionID, data.text);
      else if (type === "session.execution.succeeded") stop(data.sessionID, goOn(data.sessionID));
      else if (type === "session.compaction.ended") fire("post_compact", about(data.sessionID, directory));
      else if (type === "permission.asked") {
        awaitsPermission(calls.get(data.source?.id) ?? call({ ...data, tool: data.action }), data.resources);
      }
    }
  };
  follow().catch(() => {});
  return dispose;
}

export default { id: settings.id, server: versionOne, setup: versionTwo };
