"""What is worked out from a history after it is stored.

`update` makes the enrichments (turns, outlines, the session graph), which no refresh and no query waits for.
`identity.update` names projects and files after each refresh.
"""
