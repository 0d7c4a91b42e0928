"""The `vec_ops()` table function: vector search that a query shapes with tokens."""
