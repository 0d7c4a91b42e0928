"""Plans, applies and undoes changes to hosts' configs.

An install passes through these, in order:

    bundles/         reads the bundle
    installer.py     chooses the hosts; uninstaller.py and reinstall.py fill a plan in its place
    host_install.py  takes one host at a time through the next four
    translate/       turns the bundle into that host's edits
    trust/           records the files that its hooks may run
    dotfiles/        fits the edits to what other machines left in shared configs
    planning/        makes the edits in memory, and notes what is ours
    formats/         splices each edit into a file's text
    apply/           writes all of the files, or none
    storage/         keeps the ledger and the backups
"""
