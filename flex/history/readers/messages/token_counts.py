"""Where Gemini CLI, Copilot CLI, OpenCode, OpenClaw, goose and Hermes keep their token counts, and what those include.

Cursor's transcripts have none.
"""

from __future__ import annotations

from flex.history.readers.messages.usage import count, uncached
from flex.history.readers.records import Usage
from flex.history.readers.storage.live import LiveDatabase
from flex.history.readers.storage.tables import Table, select
from flex.history.readers.values import Object, decoded, field, moment, text

COLUMNS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
GOOSE_TOTALS = tuple(f"accumulated_{name}" for name in COLUMNS)
_CAMEL_CASE = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens")
_GROK = ("inputTokens", "outputTokens", "cachedReadTokens", "cacheCreationTokens")
_DROID = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheCreationTokens")
MOST_CALLS = 1000
"""A turn's sum is spread over no more requests than this."""
_GOOSE_LEDGER = Table("usage_ledger", "id", ("session_id", "created_timestamp", "model"), COLUMNS)
_HERMES_MODELS = Table("session_model_usage", "session_id", ("model",), COLUMNS)


def gemini(message: Object) -> Usage:
    tokens = message.get("tokens")
    usage = Usage(
        model=text(message, "model"),
        input=count(tokens, "input") + count(tokens, "tool"),
        output=count(tokens, "output") + count(tokens, "thoughts"),
        cache_read=count(tokens, "cached"),
    )
    return uncached(usage)


def copilot_request(record: object) -> Usage:
    usage = uncached(_usage(record, _CAMEL_CASE, text(record, "model")))
    accounting = field(record, "accounting")
    if text(accounting, "usageId"):
        # The id is the provider's, and a local one may use it again.
        usage.key = ":".join(str(field(accounting, name)) for name in ("sourceSessionId", "sequence", "usageId"))
    return usage


def copilot_totals(shutdown: object, session_id: str) -> list[Usage]:
    """Return each model's sum. It goes on across resumes, and a fork's copy of it names the same start."""
    metrics, started = field(shutdown, "modelMetrics"), field(shutdown, "sessionStartTime")
    totals = []
    for model in metrics if isinstance(metrics, dict) else ():
        usage = uncached(_usage(field(metrics, model, "usage"), _CAMEL_CASE, model))
        usage.key, usage.is_sum = f"{started or session_id}:{model}", True
        totals.append(usage)
    return totals


def opencode(message: object, parts: list[Object]) -> list[Usage]:
    """Return a reply's requests. Where it took several steps, its own counts are only the last one's."""
    steps: list[object] = [part for part in parts if part.get("type") == "step-finish" and part.get("tokens")]
    model = text(message, "modelID") or text(message, "model", "id")
    found = []
    for step in steps or [message]:
        tokens = field(step, "tokens")
        usage = Usage(
            model=model,
            input=count(tokens, "input"),
            output=count(tokens, "output"),
            cache_read=count(tokens, "cache", "read"),
            cache_write=count(tokens, "cache", "write"),
        )
        if _is_reasoning_apart(message, tokens, usage):
            usage.output += count(tokens, "reasoning")
        found.append(usage)
    return found


def _is_reasoning_apart(message: object, tokens: object, usage: Usage) -> bool:
    """Early versions passed on the provider's counts, and only Google's output leaves the reasoning out."""
    if total := count(tokens, "total"):
        return total > usage.input + usage.output + usage.cache_read + usage.cache_write
    is_version_2 = not text(message, "modelID")
    return is_version_2 or "gemini" in (usage.model or "") or count(tokens, "reasoning") > usage.output


def openclaw(message: object) -> Usage:
    return _usage(field(message, "usage"), ("input", "output", "cacheRead", "cacheWrite"), text(message, "model"))


def grok(turn: object) -> list[Usage]:
    """Return a turn's requests. Grok keeps only their number and their sum, so each gets an equal share."""
    by_model = field(turn, "modelUsage")
    requests = []
    for model, counts in by_model.items() if isinstance(by_model, dict) and by_model else [("", turn)]:
        total = uncached(_usage(counts, _GROK, model))
        calls = min(max(count(counts, "modelCalls"), 1), MOST_CALLS)
        requests += [_share(total, number, calls) for number in range(calls)]
    return requests


def _share(total: Usage, number: int, shares: int) -> Usage:
    """Return one of the shares, which add up to the total exactly."""
    usage = Usage(model=total.model)
    counts = (total.input, total.output, total.cache_read, total.cache_write)
    usage.input, usage.output, usage.cache_read, usage.cache_write = ((whole + number) // shares for whole in counts)
    return usage


def droid(settings: object, carried: object, model: str) -> Usage:
    """Return a session's sum, less what it `carried` over in the settings of the session that it goes on from."""
    model = model or text(settings, "model")
    total = _usage(field(settings, "tokenUsage"), _DROID, model.removeprefix("custom:"))
    _take_out(total, _usage(field(carried, "tokenUsage"), _DROID, ""))
    total.is_sum = True
    return total


def goose(db: LiveDatabase, session_id: str, session: Object) -> list[Usage]:
    """Return the requests in the ledger, and as one sum whatever the session used before goose kept a ledger."""
    earlier = goose_total(session_id, session)
    requests = []
    for row in _rows(db, _GOOSE_LEDGER, session_id):
        # A row without a model only carries the earlier total forward.
        if model := text(row, "model"):
            usage = uncached(_usage(row, COLUMNS, model))
            usage.timestamp = moment(row, "created_timestamp")
            usage.key = f"{session_id}:{row['id']}:{usage.timestamp}"
            requests.append(usage)
            _take_out(earlier, usage)
    return [earlier, *requests]


def goose_total(session_id: str, session: Object) -> Usage:
    model = text(decoded(session.get("model_config_json")), "model_name")
    total = uncached(_usage(session, GOOSE_TOTALS, model))
    total.key, total.is_sum = f"{session_id}:total", True
    total.timestamp = moment(session, "created_at")
    return total


def hermes(db: LiveDatabase, session_id: str, session: Object) -> list[Usage]:
    """Return the session's sums: one for each model and task, or in older versions one in all.

    Hermes makes the first of the former from the latter, so those two have one key.
    """
    sums = []
    for number, row in enumerate(_rows(db, _HERMES_MODELS, session_id) or [session]):
        usage = _usage(row, COLUMNS, text(row, "model"))
        usage.key, usage.is_sum = f"{session_id}:{number}", True
        usage.timestamp = moment(session, "started_at")
        sums.append(usage)
    return sums


def _usage(counts: object, names: tuple[str, ...], model: str) -> Usage:
    """`names` are the host's for input, output, cache reads and cache writes."""
    usage = Usage(model=model)
    usage.input, usage.output, usage.cache_read, usage.cache_write = (count(counts, name) for name in names)
    return usage


def _take_out(total: Usage, part: Usage) -> None:
    total.input = max(0, total.input - part.input)
    total.output = max(0, total.output - part.output)
    total.cache_read = max(0, total.cache_read - part.cache_read)
    total.cache_write = max(0, total.cache_write - part.cache_write)


def _rows(db: LiveDatabase, table: Table, session_id: str) -> list[Object]:
    if not db.columns(table.name).issuperset((table.key, *table.required)):
        return []
    return select(db, table, "WHERE session_id = ? ORDER BY rowid", session_id)
