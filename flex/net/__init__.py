"""Talking to other machines: the HTTP client, what a server needs in order to listen, and the utility model.

Only `client` loads the HTTP library, so import that late where start-up counts.
"""
