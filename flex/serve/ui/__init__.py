"""`flex ui`, the viewer in the browser, and the file that `flex show --format html` saves."""
