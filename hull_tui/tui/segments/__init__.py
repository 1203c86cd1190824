"""The Segments area: groups of profiles, each given by a condition."""
