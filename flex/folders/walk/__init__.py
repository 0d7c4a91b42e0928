"""Lists a folder, says what is left out and why, and finds what has changed. Every query does this, so it is light."""
