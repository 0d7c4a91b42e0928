"""Finds damage in a cell, and makes a sound cell from what is left of it and from its source."""

from flex.cell.integrity import integrity_problem
from flex.history.upkeep.repair.rebuild import Repaired, repair

__all__ = ["Repaired", "integrity_problem", "repair"]
