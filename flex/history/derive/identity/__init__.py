"""What stays the same when paths change: projects across clones and moves, files across renames."""
