"""Configs that several machines share: finds what another flex wrote there, and keeps portable paths as they are."""
