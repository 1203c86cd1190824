"""What a team's admin sees: the members, and the audit log."""
