"""The parquet tables: their columns, how raw files become them, and reading them back."""
