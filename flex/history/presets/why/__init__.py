"""`@why` and `flex why`: from the lines of a file back to the conversations that wrote them."""
