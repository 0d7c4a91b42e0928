"""`flex doctor`: proves that each host can use flex, and says what keeps one from it."""
