"""The Activity area: the runs, logs and revisions of the whole workspace."""
