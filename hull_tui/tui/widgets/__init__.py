"""Building blocks that know nothing of any one screen."""
