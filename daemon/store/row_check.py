"""Reading every row of a store, to find the damage that leaves the structure of its file whole."""

import json

from sqlalchemy import Connection, MetaData, RowMapping, select

from mc3d.daemon.store.cipher import Cipher
from mc3d.daemon.store.damage import decoding, stored_json
from mc3d.daemon.store.texts import features_place, notes_place, text_place


def check_rows(connection: Connection, cipher: Cipher) -> int:
    """Decode every row, in any format, or raise `DamagedRow`. Return how many texts `cipher` cannot open."""
    metadata = MetaData()
    metadata.reflect(connection)
    unchecked = 0
    for table in metadata.tables.values():
        with decoding(f"a row of `{table.name}`"):
            for row in connection.execute(select(table)).mappings():  # Fetching decodes its strings and its JSON.
                if table.name == "segment_matches":
                    stored_json(row["matches"])
                elif table.name == "keys" and cipher.can_open(row.get("key")):
                    cipher.open(row["value"], row.get("key"), row["name"])
                elif table.name == "texts" and cipher.can_open(row.get("key")):
                    _check_text(row, cipher)
                elif table.name == "texts":
                    unchecked += 1
    return unchecked


def _check_text(row: RowMapping, cipher: Cipher) -> None:
    for column, place in (("body", text_place(row["pair"])), ("notes", notes_place(row["pair"]))):
        if sealed := row.get(column):
            with decoding(f"the entry for {place}"):
                json.loads(cipher.open(sealed, row.get("key"), place))
    if sealed := row.get("features"):
        cipher.open(sealed, row.get("key"), features_place(row["pair"]))
