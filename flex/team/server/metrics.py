"""One replica's counters, in Prometheus's text format. They name no person, workspace or record."""

import time
from collections import Counter

CONTENT_TYPE = "text/plain; version=0.0.4"
BOUNDS = (0.005, 0.025, 0.1, 0.5, 2.5, 10)


class Metrics:
    def __init__(self) -> None:
        self.writes: Counter[str] = Counter()
        self.listeners = 0
        self._requests: Counter[tuple[str, int]] = Counter()
        self._within: Counter[tuple[str, float]] = Counter()
        self._seconds: dict[str, float] = {}

    def answered(self, route: str, status: int, seconds: float) -> None:
        self._requests[route, status] += 1
        self._seconds[route] = self._seconds.get(route, 0) + seconds
        self._within.update((route, bound) for bound in BOUNDS if seconds <= bound)

    def text(self) -> str:
        times = []
        for route, seconds in self._seconds.items():
            count = sum(number for (each, _), number in self._requests.items() if each == route)
            times += [f'_bucket{{route="{route}",le="{bound}"}} {self._within[route, bound]}' for bound in BOUNDS]
            times += [f'_bucket{{route="{route}",le="+Inf"}} {count}']
            times += [f'_sum{{route="{route}"}} {seconds}', f'_count{{route="{route}"}} {count}']
        requests = [f'{{route="{route}",status="{code}"}} {count}' for (route, code), count in self._requests.items()]
        writes = [f'{{outcome="{outcome}"}} {count}' for outcome, count in self.writes.items()]
        families = [
            ("flex_team_requests_total", "counter", "Requests answered.", requests),
            ("flex_team_request_seconds", "histogram", "Time to answer.", times),
            ("flex_team_writes_total", "counter", "Writes pushed.", writes),
            ("flex_team_listeners", "gauge", "Open event streams.", [f" {self.listeners}"]),
            ("process_cpu_seconds_total", "counter", "CPU time used.", [f" {time.process_time()}"]),
        ]
        return "".join(
            f"# HELP {name} {meaning}\n# TYPE {name} {kind}\n" + "".join(f"{name}{sample}\n" for sample in samples)
            for name, kind, meaning, samples in families
        )
