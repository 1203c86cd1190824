"""The Query tab: an editor, the schema beside it, and a preview of its rows."""
