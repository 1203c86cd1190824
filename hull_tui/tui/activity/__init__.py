"""The Activity area: the runs, logs and revisions of the whole workspace."""

from hull_tui.tui.activity.area import ActivityArea

__all__ = ["ActivityArea"]
