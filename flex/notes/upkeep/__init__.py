"""The commands that look after notes: improve, promote, forget, import, reindex, status and wiki."""
