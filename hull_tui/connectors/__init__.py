"""Connectors move data between users' databases and the hub."""
