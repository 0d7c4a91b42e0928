"""Amounts over time, as stacked bars."""

import math
from collections import defaultdict
from dataclasses import dataclass
from datetime import date, timedelta

from flex.serve.ui.wording import COLOURS

MOST_BARS = 125
OTHERS = "Others"


@dataclass
class Bar:
    first: date
    last: date
    amounts: list[float]
    """One for each series."""


@dataclass
class Chart:
    series: list[str]
    """The greatest first."""
    bars: list[Bar]
    ticks: list[float]
    """Round amounts, from 0 to the top of the chart."""


def chart(amounts: list[tuple[date, str, float]], first: date, last: date) -> Chart:
    """Return a bar for each day, or for each week or several if the days are too many."""
    totals: dict[str, float] = defaultdict(float)
    for _, name, amount in amounts:
        totals[name] += amount
    series = sorted(totals, key=totals.__getitem__, reverse=True)
    if len(series) > COLOURS:
        series[COLOURS - 1 :] = [OTHERS]
    places = {name: place for place, name in enumerate(series)}
    days = (last - first).days + 1
    width = 1 if days <= MOST_BARS else 7 * math.ceil(days / 7 / MOST_BARS)
    starts = [first + timedelta(days=at) for at in range(0, days, width)]
    bars = [Bar(start, min(start + timedelta(days=width - 1), last), [0.0] * len(series)) for start in starts]
    for day, name, amount in amounts:
        bars[(day - first).days // width].amounts[places.get(name, -1)] += amount
    return Chart(series, bars, _ticks(max(sum(bar.amounts) for bar in bars) or 1))


def _ticks(highest: float) -> list[float]:
    power = 10 ** math.floor(math.log10(highest / 4))
    step = next(power * factor for factor in (1, 2, 5, 10) if 4 * power * factor >= highest)
    return [step * number for number in range(math.ceil(highest / step) + 1)]
