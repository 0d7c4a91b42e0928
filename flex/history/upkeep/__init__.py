"""Forgetting, moving and repairing history."""
