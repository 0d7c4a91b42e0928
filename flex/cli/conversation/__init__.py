"""The work behind `flex show` and `flex resume`: choosing a session, showing it, and starting a host on it."""
