"""Deletes a folder once the process that started this one has ended, even if that became another program."""

import sys
import time

from flex.base.system import files, processes

SECONDS_BETWEEN_LOOKS = 1

if __name__ == "__main__":
    parent, folder = sys.argv[1:]
    while processes.is_parent(int(parent)):
        time.sleep(SECONDS_BETWEEN_LOOKS)
    files.remove_tree(folder, ignore_errors=True)
