"""A file's rows in mc3d's own fields, whatever its format and layout."""

from collections.abc import Callable

from mc3d.cli.files import columns, formats, layouts, values
from mc3d.cli.files.fields import TEXT, Fields, Row, known_name, names_in, plain_name
from mc3d.cli.files.labels import spelling
from mc3d.cli.files.source import Source
from mc3d.daemon.records.errors import Problem


def read_rows(source: Source) -> list[Row]:
    """A label that neither --label-map nor the layout explains is left as written."""
    expected = layouts.FIELDS | set(map(plain_name, source.columns.values()))
    form = formats.format_of(source.path)
    rows = list(form.read(source, lambda name: bool(known_name(name)) or plain_name(name) in expected))
    if not rows:
        raise Problem(f"{source} has no rows.")
    layout = layouts.choose(source, columns.mapped_names(names_in(rows), source), rows)
    rows = columns.mapped(layout.prepare(rows, source), source)
    texts, own = {*TEXT, *layout.texts}, {*layout.texts, *layout.others}
    meanings = {spelling(written): label for written, label in source.labels.items()}

    def in_own_fields(fields: Fields) -> Fields:
        fields = values.typed(layout.convert(fields, source), in_cells=form.has_cells)
        if "label" in fields:
            text = spelling(fields["label"])
            fields["label"] = meanings.get(text) or layout.meaning(text) or (fields["label"] if text else None)
        return fields

    if form.has_cells:
        _change_each(rows, lambda cells: values.from_cells(cells, texts))
    _change_each(rows, lambda fields: values.named(fields, own))
    values.read_numbers(rows, source.decimal_mark)
    _change_each(rows, in_own_fields)
    return rows


def _change_each(rows: list[Row], change: Callable[[Fields], Fields]) -> None:
    for index, (place, fields) in enumerate(rows):
        try:
            rows[index] = place, change(fields)
        except ValueError as error:
            raise place.problem(error) from None
