"""Who sees which notes: by folder, session and domain, in SQL, and before an agent that did not ask."""
