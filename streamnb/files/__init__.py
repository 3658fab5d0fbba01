"""Reads JSON Lines, JSON arrays, CSV, TSV, Parquet and workbooks as people save them."""

from streamnb.files.reader import read_file
from streamnb.files.rows import Rows

__all__ = ["Rows", "read_file"]
