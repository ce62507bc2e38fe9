"""Reading pairs and labels from users' files, and writing rows back.

Start at `pairs.read_pairs` or `answers.read_labels`. Both call `readers.read_rows`, in which a format (`formats`) turns
bytes into rows, and a layout (`layouts`) turns another project's fields into mc3d's. `conversation_columns` then
gathers the conversation, in the same way for every layout, and `unseen_columns` reports what it left.
Rows from a DataFrame or dicts (`python_rows`) skip the format, and take the rest of that path.
`destinations` decides whether a file may be replaced, and has `exports` write it.
"""
