"""One way each to find inputs, decode text, split rows, open Parquet and write safely."""
