"""Which hooks may run: the files that the user accepted at the install, and the reviews that Codex keeps."""
