"""Recall: the few earlier turns that bear on a prompt. It runs before every prompt, so it imports almost nothing."""
