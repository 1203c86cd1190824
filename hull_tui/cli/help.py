"""The list of commands in `hull --help`."""

import click

HEADINGS = {
    "Start": "demo import template",
    "Settings": "dump apply login revisions revert activate deactivate remove",
    "Run": "preview sync replay send-test",
    "See what happened": "status runs report rejects logs",
    "Look at the hub": "query profile attributes segments computed shared-emails",
    "Repair and erase": "undo merge split erase unblock drop-attribute",
    "Operate": "serve backup test-alert move-to-lake move-to-file",
    "Team": "connect disconnect members audit",
}


class GroupedCommands(click.Group):
    """Lists its commands by what they are for."""

    def format_commands(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        room = formatter.width - width - 4
        for heading, names in HEADINGS.items():
            with formatter.section(heading):
                rows = [(name.ljust(width), self.commands[name].get_short_help_str(room)) for name in names.split()]
                formatter.write_dl(rows)
