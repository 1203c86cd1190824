"""Saving, browsing and discarding the changes of connectors and segments alike."""
