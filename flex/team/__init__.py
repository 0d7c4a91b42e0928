"""Memory that several machines share through a server. docs/sharing.md describes it.

A record is a note or a message. A node is one machine's side, and `server/` is the other. In `outgoing/`, `collect`
asks `shared_notes` and `shared_history` what they offer and puts the changes into the `outbox`, which `exchange`
pushes. On the way in, `exchange` pulls records into the `team_cell`. `sync` runs both.
"""
