"""Reads JSON Lines, CSV and TSV as people save them, in constant memory."""

from streamnb.files.reader import read_file
from streamnb.files.rows import Rows

__all__ = ["Rows", "read_file"]
