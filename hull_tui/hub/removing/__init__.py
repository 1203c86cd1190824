"""Taking data out again: undoing a run, and erasing a person or an attribute."""
