"""The work behind the sub-commands of `flex hook`."""
