"""Sending the labels in a caller's rows."""

from mc3d.client.api import Api
from mc3d.client.tables import Reading, Rows, source_of_table, table_of
from mc3d.daemon.records.labels import LabelReceipt, last_of_each
from mc3d.files.answers import read_labels_by_row


def send_labels(api: Api, rows: Rows, stream: str | None, reviewer: str | None, reading: Reading) -> LabelReceipt:
    """Send the rows' labels. Once the rest are stored, raise for the first row whose pair the daemon does not know."""
    table = table_of(rows)
    source = source_of_table(table, reading)
    if not table.rows:
        return LabelReceipt()
    labels_by_row = read_labels_by_row(source, stream, reviewer, api.dimensions())
    receipt = api.label(last_of_each(label for labels in labels_by_row.values() for label in labels))
    unknown = set(receipt.unknown)
    for place, labels in labels_by_row.items():
        if any(label.id in unknown for label in labels):
            raise place.problem(
                f"the daemon knows no such pair ({len(unknown)} in all). The other labels are stored. "
                "Label the rows that `judge` returned, or send new pairs with `import_pairs`."
            )
    return receipt
