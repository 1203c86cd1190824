"""The Connectors area: the list, its tabs and its dialogs."""
