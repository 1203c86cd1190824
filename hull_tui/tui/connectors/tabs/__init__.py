"""One connector's tabs. The Query tab is large enough to have a package of its own."""
