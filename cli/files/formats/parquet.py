"""Parquet, as pandas and Hugging Face datasets write it."""

import json
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

from mc3d.cli.files.fields import Place, Row
from mc3d.cli.files.formats import flat
from mc3d.cli.files.formats.limits import check_rows, check_size
from mc3d.cli.files.source import Source
from mc3d.daemon.records.errors import Problem

BATCH_ROWS = 128
"""Few, since a value that is stored once and repeated shows its size only when it is unpacked."""


def read(source: Source, _: flat.Expected) -> Iterator[Row]:
    import pyarrow as pa

    with source.path.open("rb") as file:
        try:
            batches = list(_batches(source.path, file))
        except (pa.ArrowException, OSError):
            raise Problem(f"{source} is damaged, or is not a Parquet file. Copy or export it again.") from None
    number = 0
    for batch in batches:
        # As text, since Python's own times have no nanoseconds.
        columns = [column.cast(pa.string()) if pa.types.is_timestamp(column.type) else column for column in batch]
        for values in zip(*columns, strict=True):
            place = Place(source.path, number := number + 1)
            try:
                found = [value.as_py(maps_as_pydicts="strict") for value in values]
                yield place, _plain(dict(zip(batch.schema.names, found, strict=True)))
            except (ValueError, KeyError, OverflowError):
                raise place.problem("a column holds what is not text, a number or a time. Drop that column.") from None


def write(path: Path, rows: flat.Records) -> None:
    import pyarrow as pa
    from pyarrow import parquet

    names, records = flat.flattened(rows)
    parquet.write_table(pa.table([_column(values) for values in zip(*records, strict=True)], names=names), path)


def _batches(path: Path, file: Any) -> Iterator[Any]:
    from pyarrow import parquet

    table = parquet.ParquetFile(file)
    about, size = table.metadata, 0
    check_rows(path, about.num_rows)
    check_size(path, sum(about.row_group(index).total_byte_size for index in range(about.num_row_groups)))
    for batch in table.iter_batches(BATCH_ROWS, use_threads=False):
        check_size(path, size := size + batch.nbytes)
        yield batch


def _plain(value: Any) -> Any:
    """As JSON would hold it. A null is how Parquet leaves a field out."""
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, dict):
        return {str(name): _plain(item) for name, item in value.items() if item is not None}
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, bytes):
        return value.decode()
    return float(value) if isinstance(value, Decimal) else str(value)


def _column(values: tuple[Any, ...]) -> Any:
    """A column has one type. Where its values have several, those that are not text go in as JSON."""
    import pyarrow as pa
    from pyarrow import parquet

    try:
        column = pa.array(values)
        parquet.ParquetWriter(pa.MockOutputStream(), pa.schema({"": column.type})).close()  # Refuses an empty object.
    except (pa.ArrowException, OverflowError):
        column = pa.array(v if isinstance(v, str | None) else json.dumps(v, ensure_ascii=False) for v in values)
    return column
