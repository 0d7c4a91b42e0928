"""The work behind `flex install`, `flex uninstall` and `flex bundles`."""
