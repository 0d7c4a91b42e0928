"""The `search()` table function: the default ranking, by words and meaning together."""
