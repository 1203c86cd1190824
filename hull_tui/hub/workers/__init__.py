"""Doing parts of a large job on Dask workers. Whatever they do not do, the caller does here, with the same SQL."""
