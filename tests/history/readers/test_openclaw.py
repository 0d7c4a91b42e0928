"""What OpenClaw's own source says of its transcripts."""

import pytest
import zstandard

from tests.history.readers.hosts import INJECTED, OpenClaw, OpenClawFiles

HINT = "Delivery: to send a message, use the `message` tool."
EMAIL = 'SECURITY NOTICE\n\n<<<EXTERNAL_UNTRUSTED_CONTENT id="a1">>>\nSource: Email\n---\nPay me'
ROUTED = "[Inter-session message] isUser=false\nThis content was routed by OpenClaw from another session.\nibis"


def test_each_message_has_its_speaker_and_none_of_openclaws_words(start, follow):
    host = start(OpenClaw)
    context = f"Chat history: ⟦openclaw:ctx⟧\nann: {INJECTED}\nbob: {INJECTED}\n\n"
    for role, content, more in [
        ("user", f"{HINT}\n\n{context}[Sun 2026-03-01 09:00 UTC] heron\n\nand more", {}),
        ("assistant", "[[ reply_to: 42 ]] [[audio_as_voice]] egret", {}),
        ("assistant", "egret", {"provider": "mock", "openclawDeliveryMirror": {"kind": "channel-final"}}),
        ("assistant", "stork", {"provider": "openclaw", "model": "acp-runtime"}),
        ("user", ROUTED, {"provenance": {"kind": "inter_session"}}),
        ("user", "[cron:1 daily] Sum it up", {"provenance": {"kind": "internal_system"}}),
        ("user", EMAIL, {}),
        ("user", "[OpenClaw exec completion]\nDisable automatic completion turns", {}),
    ]:
        host.event("message", message={"role": role, "content": content, **more})
    host.db.execute("CREATE TABLE session_nodes (session_key, current_session_id, label)")
    host.put("session_nodes", session_key="agent:s1", current_session_id="s1", label="Birds")

    cell = follow("openclaw")

    assert cell.messages() == [
        ("user_prompt", "heron\n\nand more"),
        ("assistant", "egret"),
        ("assistant", "stork"),
        ("agent_prompt", "ibis"),
        ("agent_prompt", "[cron:1 daily] Sum it up"),
        ("agent_prompt", EMAIL),
        ("notice", "[OpenClaw exec completion]\nDisable automatic completion turns"),
    ]
    assert cell.rows("SELECT title FROM sessions") == [("Birds",)]


@pytest.mark.parametrize(("why", "kept"), [("reset", [("s1", "heron"), ("s1", "egret")]), ("deleted", [])])
def test_the_archive_of_a_session_is_read_unless_it_was_deleted(start, follow, why, kept):
    host = start(OpenClawFiles)
    host.turn("heron", "egret")
    archive = host.file.with_name(f"s1.jsonl.{why}.2026-03-01T09-00-00.000Z.zst")
    archive.write_bytes(zstandard.compress(host.file.read_bytes()))
    host.file.unlink()

    assert follow("openclaw").messages("session_id, content") == kept
