"""Drops history at the user's word: chosen messages, or a whole cell."""
