"""Memory that several machines share through a server. docs/sharing.md describes it."""
