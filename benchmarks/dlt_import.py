"""The peer: dlt reads `people` through ConnectorX and merges it into DuckDB. Usage: dlt_import.py URL FOLDER"""

import sys

import dlt
from dlt.sources.sql_database import sql_table

url, folder = sys.argv[1:]
people = sql_table(
    credentials=url.replace("mysql://", "mysql+pymysql://"),
    table="people",
    backend="connectorx",
    backend_kwargs={"conn": url},
)
destination = dlt.destinations.duckdb(f"{folder}/dlt.duckdb")
pipeline = dlt.pipeline("people", pipelines_dir=folder, destination=destination, dataset_name="shop")
pipeline.run(people, write_disposition="merge", primary_key="id", loader_file_format="parquet")
