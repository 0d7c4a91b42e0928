"""Works out, in memory, how each file must change for a list of edits. Nothing here writes."""
