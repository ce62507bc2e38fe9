"""Parquet files, as pandas and Hugging Face datasets write them."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

from mc3d.daemon.records.canonical import CANONICAL
from mc3d.daemon.records.errors import Problem
from mc3d.daemon.records.json_text import json_text
from mc3d.files.fields import Place, Row
from mc3d.files.formats import flat
from mc3d.files.formats.limits import check_rows, check_size
from mc3d.files.message_cells import SHAPES
from mc3d.files.source import Source

BATCH_ROWS = 128
"""The rows unpacked at a time. Few, because a value that is stored once and repeated shows its size only then."""


def read(source: Source, _: flat.IsKnownColumn) -> Iterator[Row]:
    """Yield the file's rows, with values of the types that JSON has."""
    import pyarrow as pa

    with source.path.open("rb") as file:
        try:
            batches = list(_batches(source.path, file))
        except (pa.ArrowException, OSError):
            raise Problem(f"{source} is damaged, or is not a Parquet file. Copy or export it again.") from None
    number = 0
    for batch in batches:
        # Timestamps are read as text, because Python's datetime has no nanoseconds.
        columns = [column.cast(pa.string()) if pa.types.is_timestamp(column.type) else column for column in batch]
        for values in zip(*columns, strict=True):
            number += 1
            place = Place(source.path, number)
            try:
                cells = [value.as_py(maps_as_pydicts="strict") for value in values]
                yield place, _plain(dict(zip(batch.schema.names, cells, strict=True)))
            except (ValueError, KeyError, OverflowError):
                raise place.problem("a value is not text, a number or a time. Drop its column.") from None


def write(path: Path, rows: flat.Records) -> None:
    """Write rows as one table, with `scores` spread over the columns scores.NAME."""
    import pyarrow as pa
    from pyarrow import parquet

    names, records = flat.flattened(rows)
    columns = [_column(name, values) for name, values in zip(names, zip(*records, strict=True), strict=True)]
    parquet.write_table(pa.table(columns, names=names), path)


def _batches(path: Path, file: Any) -> Iterator[Any]:
    from pyarrow import parquet

    table = parquet.ParquetFile(file)
    metadata, size = table.metadata, 0
    check_rows(path, metadata.num_rows)
    check_size(path, sum(metadata.row_group(index).total_byte_size for index in range(metadata.num_row_groups)))
    for batch in table.iter_batches(BATCH_ROWS, use_threads=False):
        size += batch.nbytes
        check_size(path, size)
        yield batch


def _plain(value: Any) -> Any:
    """Return a value as JSON would hold it. Null fields are dropped, since a null is how Parquet omits a field."""
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, dict):
        return {str(name): _plain(item) for name, item in value.items() if item is not None}
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, timedelta):
        # pyarrow gives a duration in nanoseconds as pandas' subclass of timedelta, which prints differently.
        return str(timedelta(value.days, value.seconds, value.microseconds))
    return float(value) if isinstance(value, Decimal) else str(value)


def _column(name: str, values: tuple[Any, ...]) -> Any:
    """Return values as an Arrow array.

    A column has one type. If the values have no common type that Parquet can store, all but text are written as JSON.
    So are messages and tools that the common type would alter, as by dropping a null argument or making 1 into 1.0.
    """
    import pyarrow as pa
    from pyarrow import parquet

    with suppress(pa.ArrowException, OverflowError):
        column = pa.array(values)
        parquet.ParquetWriter(pa.MockOutputStream(), pa.schema({"": column.type})).close()  # Refuses an empty object.
        if name not in SHAPES or CANONICAL.encode(_plain(column.to_pylist())) == CANONICAL.encode(values):
            return column
    return pa.array(value if isinstance(value, str | None) else json_text(value) for value in values)
