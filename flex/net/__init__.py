"""The one HTTP layer: pacing, retries that honour the service's headers, timeouts, size limits and proxies.

    with Client("https://api.example.com", credentials={"Authorization": f"Bearer {token}"}, pace=1) as http:
        rows = http.get("/rows", params={"since": 5}).json()
        http.request("POST", "/rows", json=rows, ok=(409,))
        http.download("/big.gz", "big.gz.part", max_bytes=10**9)

Every failure is an `HttpError`, which is a `FlexError`. Importing this package loads the HTTP library: do it late.
"""

from flex.net.client import Client
from flex.net.replies import HttpError, Response, Retry

__all__ = ["Client", "HttpError", "Response", "Retry"]
