"""The forms in which hosts store history: lines of JSON, whole documents and databases."""
