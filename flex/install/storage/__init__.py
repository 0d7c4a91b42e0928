"""What the installer keeps on disk, the ledger and the backups, and its atomic reads and writes."""
