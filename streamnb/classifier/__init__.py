"""The Python API, on which `streamnb.sklearn` and `streamnb.river` are built."""
