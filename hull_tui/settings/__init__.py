"""Typed settings. One declaration in `model` drives validation, TOML, forms and diffs."""
