"""`BASELINE NEW`: compares two CSV or Parquet files with Polars, as basemint's default `rtol` does."""

import sys

import polars as pl

baseline, new = pl.collect_all(
    pl.scan_parquet(name) if name.endswith(".parquet") else pl.scan_csv(name, has_header=False)
    for name in sys.argv[1:]
)
are_close = (
    baseline.get_column(name).is_close(new.get_column(name), rel_tol=1e-6).all() for name in baseline.columns
)
sys.exit(0 if baseline.shape == new.shape and all(are_close) else 1)
