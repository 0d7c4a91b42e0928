"""The built-in web sources, and the protocol that they share with third parties'."""
