"""The hub as a DuckLake: a catalog in PostgreSQL, and Parquet files in a folder or on S3."""
