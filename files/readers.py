"""Reading a file's rows into mc3d's fields, whatever its format and layout."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Literal

from mc3d.daemon.records.errors import Problem
from mc3d.files import columns, formats, layouts, values
from mc3d.files.conversation_columns import COLUMNS, gather
from mc3d.files.fields import NUMERIC, TEXT, Fields, Row, bare_name, known_name, lacks_replies, names_in, plain_name
from mc3d.files.labels import normal_spelling
from mc3d.files.layouts import corpora
from mc3d.files.layouts.label_studio import MC3D_ID
from mc3d.files.layouts.layout import Layout
from mc3d.files.message_cells import SHAPES, is_reply
from mc3d.files.scored_text import with_entries_by_expert
from mc3d.files.source import Source
from mc3d.files.unseen_columns import UnseenColumns


def read_rows(
    source: Source, needs: Literal["pairs", "contexts"] | None = None, *, metadata: Collection[str] = ()
) -> list[Row]:
    """Return the file's rows, with mc3d's field names and types.

    A label that neither --label-map nor the layout translates is left as written. If the caller `needs` pairs or
    contexts, the user is told of any column that looks like part of the conversation and will not be shown.
    Any column that is named in `metadata` is read as if --metadata named it.
    """
    rows, has_cells = _written_rows(source)
    also_metadata = [name for name in names_in(rows) if plain_name(name) in metadata] if metadata else []
    source = replace(source, metadata=[*source.metadata, *also_metadata])
    names = columns.mapped_names(names_in(rows), source)
    layout = layout_of(source, rows)
    is_corpus = layout is corpora.CORPUS and lacks_replies(names)
    if needs == "pairs" and is_corpus:
        raise corpora.nothing_to_judge(source, rows)
    rows = layout.prepare(rows, source)
    unseen = UnseenColumns(source, names_in(rows))
    rows = columns.apply_map(rows, source)
    # Nobody reads the text of a file of scores alone, so its other columns are metadata whatever their names.
    scores_alone = layout is layouts.MC3D and lacks_replies(names) and not names.isdisjoint((*NUMERIC, "abstentions"))
    conversation_columns = {} if scores_alone else COLUMNS
    # Nobody types the id that Label Studio carries, so its spaces are kept, as those of a text are.
    text_fields = {*TEXT, *layout.text_fields, *conversation_columns, MC3D_ID}
    shapes = {**dict.fromkeys(layout.text_fields, is_reply), **SHAPES, **conversation_columns}
    shapes = {bare_name(name): shape for name, shape in shapes.items()}
    layout_fields = {*layout.text_fields, *layout.other_fields}
    meanings = {normal_spelling(written): label for written, label in source.labels.items()}

    def to_mc3d_fields(fields: Fields) -> Fields:
        written = dict(fields)
        fields = layout.convert(values.read_texts(fields, shapes, in_cells=has_cells), source)
        if not scores_alone:
            gather(fields)
        # A corpus has columns such as DREAM's `questions`, which are known to be metadata.
        if (needs == "pairs" and not lacks_replies(fields.keys())) or (needs == "contexts" and not is_corpus):
            unseen.check(fields)
        fields = layout.pick_sides(values.restore_types(fields, in_cells=has_cells), source)
        if "label" in fields:
            if text := normal_spelling(fields["label"]):
                fields["label"] = meanings.get(text) or layout.label_of(text) or fields["label"]
            else:
                fields["label"] = None
        return with_entries_by_expert(fields, written)

    if has_cells:
        _change_each(rows, lambda cells: values.from_cells(cells, text_fields))
    _change_each(rows, lambda fields: values.standardise_names(fields, layout_fields))
    values.read_numbers(rows, source.decimal_mark)
    _change_each(rows, to_mc3d_fields)
    unseen.warn()
    return rows


def layout_of(source: Source, rows: Sequence[Row]) -> Layout:
    """Return the layout of a source's rows, as they are written."""
    return layouts.choose(source, columns.mapped_names(names_in(rows), source), rows)


def _written_rows(source: Source) -> tuple[list[Row], bool]:
    """Return the rows of a file or from Python, and whether they are a table's cells."""
    if source.held is None:
        file_format = formats.format_to_read(source)
        return read_as_written(source, file_format), file_format.has_cells
    if not source.held.rows:
        raise Problem(f"{source} has no rows.")
    return list(source.held.rows), source.held.has_cells


def read_as_written(source: Source, file_format: formats.Format) -> list[Row]:
    """Return the file's rows, with the names and values that it has."""
    known_columns = layouts.FIELDS | set(map(plain_name, source.columns.values()))

    def is_known(name: str) -> bool:
        return bool(known_name(name)) or plain_name(name) in known_columns

    rows = list(file_format.read(source, is_known))
    if not rows:
        raise Problem(f"{source} has no rows. Check that it is the right file, and was saved whole.")
    return rows


def _change_each(rows: list[Row], change: Callable[[Fields], Fields]) -> None:
    """Apply `change` to each row in place. A ValueError becomes a Problem that names the row."""
    for index, (place, fields) in enumerate(rows):
        try:
            rows[index] = place, change(fields)
        except ValueError as error:
            raise place.problem(error) from None
