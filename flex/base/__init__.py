"""What every other package stands on: the home, errors, settings, locks, files, times and child processes."""
