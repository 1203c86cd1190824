"""The Profiles area: users and accounts in the hub."""
