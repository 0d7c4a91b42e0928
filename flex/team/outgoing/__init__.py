"""What this machine shares: finding what has changed, and keeping it until a server has taken it."""
