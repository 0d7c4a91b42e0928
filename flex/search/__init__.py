"""The ways to rank: `keyword()`, `search()`, `vec_ops()` and the recall scorer."""
