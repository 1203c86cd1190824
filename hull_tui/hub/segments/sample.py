"""Some of the hub's profiles, to evaluate SQL for in place of all."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Sample:
    ids: str  # SQL for the right side of IN. Some may be of profiles that are gone
    views: Mapping[str, str]  # the table that stands in for each: it has at least the rows that those profiles need
    since: int  # the commit after which nobody else was touched
    is_empty: bool
