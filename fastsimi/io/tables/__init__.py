"""Reading and writing tables: CSV, TSV, JSON Lines and Parquet."""
