"""A Parquet file, or a folder of parts as Spark writes it, as a `Table`."""

from pathlib import Path

import pyarrow as pa
from pyarrow import dataset

from gxbench.datasets.table import Table, too_many_rows
from gxbench.support.errors import InputError


def read_parquet(path: Path, max_rows: int) -> Table:
    try:
        parts = dataset.dataset(path, format="parquet")
        if parts.count_rows() > max_rows:
            raise too_many_rows(path, max_rows)
        frame = parts.to_table().to_pandas()
    except (pa.ArrowException, OSError) as error:
        reason = " ".join(str(error).rpartition("': ")[2].split())
        raise InputError(f"{path}: not a whole Parquet file; export or copy it again ({reason})") from error
    # pandas may have kept the ids in the index, which is then a first column, as in its CSV files.
    index = ["" if name is None else name for name in frame.index.names]
    keep = not frame.index.equals(frame.reset_index(drop=True).index) or any(index)
    frame = frame.reset_index(drop=not keep or not set(index).isdisjoint(frame), names=index)
    return Table(path, frame.rename(columns=lambda name: str(name).strip()), lambda row: f"row {row + 1}")
