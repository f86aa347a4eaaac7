"""A folder of Parquet files, as Spark, DuckDB and pandas write a partitioned table."""

from pathlib import Path

from deadpan.errors import UserError

_ROWS_A_BATCH = 2000


def join_parts(folder: Path, out: Path) -> None:
    """Write the folder's rows to one file. A folder such as `subreddit=cycling` gives a column."""
    if not any(folder.rglob("*.parquet")):
        raise UserError(f"{folder} is a folder with no Parquet files: give a file of comments.")
    try:
        import pyarrow.dataset
        import pyarrow.parquet
    except ImportError as missing:
        raise UserError("Parquet needs pyarrow: run pip install '.[parquet]'.") from missing
    try:
        parts = pyarrow.dataset.dataset(folder, format="parquet", partitioning="hive")
        with pyarrow.parquet.ParquetWriter(out, parts.schema) as writer:
            for batch in parts.to_batches(batch_size=_ROWS_A_BATCH, use_threads=False):
                writer.write_batch(batch)
    except (pyarrow.ArrowException, OSError) as error:
        raise UserError(f"Can't read {folder} as one Parquet table ({error}).") from error
