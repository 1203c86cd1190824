"""The tables, and the sessions, commits and history through which everything else uses them."""
