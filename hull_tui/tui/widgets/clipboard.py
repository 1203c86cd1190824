"""Copying, which shows nothing by itself."""

from textual.widget import Widget


def copy(widget: Widget, text: str, news: str = "Copied.") -> None:
    widget.app.copy_to_clipboard(text)
    widget.notify(news, timeout=2)
