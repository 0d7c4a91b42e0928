from flex.cell.refresh import LOG_BYTES
from tests.serve.storm import storm


def test_readers_writers_and_a_killed_service_lose_nothing(home):
    figures = storm(home, seconds=3)
    assert figures["queries"] >= 8
    assert figures["largest_log_bytes"] < 2 * LOG_BYTES
