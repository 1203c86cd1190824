"""Choosing a kind of connector, and the form for its settings."""
