"""What is worked out from a history after it is stored. No refresh and no query waits for it."""
