"""The layouts of Label Studio's exports: JSON has a row for each task, JSON-MIN and CSV one for each annotation."""

from collections.abc import Iterator, Sequence, Set
from typing import Any

from mc3d.crc import Label
from mc3d.files.cells import structure_in
from mc3d.files.conversation_columns import take_own_question
from mc3d.files.fields import REPLIES, Fields, Place, Row, list_names
from mc3d.files.labels import majority
from mc3d.files.layouts.layout import Layout, rename_fields
from mc3d.files.source import Source

SELECTED: dict[str, Label] = {"left": "A", "right": "B"}
TEMPLATES = (("answer1", "answer2"), ("text1", "text2"), ("left", "right"))
"""The names of the left and right replies in Label Studio's stock templates, and a plain pair of names.

mc3d goes by these, because an export does not say which field was shown on the left.
"""
MC3D_ID = "mc3d_id"
"""The field that holds the pair's id in the tasks that mc3d writes. Label Studio's flat exports overwrite `id`."""
SEVERAL_QUESTIONS = "an annotation answers several pairwise questions. Keep the one that mc3d is to judge."
ANNOTATION_FIELDS = ("annotation_id", "annotator", "lead_time", "created_at", "updated_at")


def _matches_label_studio(names: Set[str], rows: Sequence[Row]) -> bool:
    if "annotation_id" in names:
        return any(_selection(value) for _, fields in rows for value in fields.values())
    return "annotations" in names and isinstance(structure_in(rows[0][1].get("data")), dict)


def _tasks(rows: list[Row], _: Source) -> list[Row]:
    """Return one row for each task, with its annotations' answers in `votes`.

    A task that mc3d exported also gets `voters`, the user behind each vote.
    """
    tasks: dict[object, Row] = {}
    for place, fields in rows:
        task, votes = _read_task(place, fields) if "data" in fields else _read_annotation(fields)
        if len(votes) > 1 and "data" not in fields:
            raise place.problem(SEVERAL_QUESTIONS)
        key = place if "data" in fields or not fields.get("id") else str(fields["id"])
        if key not in tasks:
            task["votes"] = []
            if MC3D_ID in task:
                task["voters"] = []
            tasks[key] = place, task
        merged = tasks[key][1]
        for voter, vote in votes:
            merged["votes"].append(vote)
            if "voters" in merged:
                merged["voters"].append(voter)
    return list(tasks.values())


def _read_task(place: Place, fields: Fields) -> tuple[Fields, list[tuple[object, str]]]:
    """Return the task in a row of the JSON export, and each user's vote on it."""
    data = structure_in(fields["data"])
    if not (isinstance(data, dict) and isinstance(structure_in(fields.get("annotations") or []), list)):
        raise place.problem("`data` must be a JSON object, and `annotations` a list. Export the project again.")
    annotations = [
        annotation for annotation in _objects(fields.get("annotations")) if not annotation.get("was_cancelled")
    ]
    counted = [annotation for annotation in annotations if annotation.get("ground_truth")] or annotations
    votes = [(_voter(annotation), vote) for annotation in counted for vote in _vote(place, annotation)]
    return {"id": fields.get("id")} | data, votes


def _voter(annotation: Fields) -> object:
    user = annotation.get("completed_by")
    return user.get("id") if isinstance(user, dict) else user


def _vote(place: Place, annotation: Fields) -> list[str]:
    """Return the annotation's vote as a list of one, or an empty list if it has none."""
    values = [result["value"] for result in _objects(annotation.get("result")) if isinstance(result.get("value"), dict)]
    votes = [str(value["selected"]) for value in values if value.get("selected") not in (None, "none")]
    if len(votes) > 1:
        raise place.problem(SEVERAL_QUESTIONS)
    # The Pairwise tag has no tie, so a project may ask with Choices instead.
    choices = [str(choice) for value in values if isinstance(value.get("choices"), list) for choice in value["choices"]]
    return votes or (choices if len(choices) == 1 else [])


def _read_annotation(fields: Fields) -> tuple[Fields, list[tuple[object, str]]]:
    """Return the task in a row of the JSON-MIN or CSV export, and each vote in that row."""
    votes = {name: vote for name, value in fields.items() if (vote := _selection(value))}
    task = {name: value for name, value in fields.items() if name not in votes and name not in ANNOTATION_FIELDS}
    return task, [(fields.get("annotator"), vote) for vote in votes.values()]


def _selection(value: object) -> str | None:
    """Return the side that a Pairwise answer selects, or None for any other value."""
    if isinstance(value, str) and "selected" not in value:
        return None
    return next((result["selected"] for result in _objects(value) if result.get("selected") in ("left", "right")), None)


def _objects(value: Any) -> Iterator[Fields]:
    """Return the dicts in a list, which may be written as text. Any other value has none."""
    items = structure_in(value)
    return (item for item in (items if isinstance(items, list) else ()) if isinstance(item, dict))


def _from_task(fields: Fields, source: Source) -> Fields:
    if MC3D_ID in fields:  # In mc3d's tasks, `question` is what the annotator was asked.
        rename_fields(fields, meta_question="question")
    take_own_question(fields, "prompt")
    for left, right in TEMPLATES:
        rename_fields(fields, response_a=left, response_b=right)
    if not (fields.keys() >= set(REPLIES) or MC3D_ID in fields):
        raise ValueError(
            f"the export does not say which of {list_names(name for name in fields if name != 'votes')} were compared. "
            "Pass --map response_a=LEFT,response_b=RIGHT."
        )
    if "label" not in source.columns:
        fields["label"] = majority(fields["votes"])  # A `label` that came in with the task is not people's answer.
    return fields


LABEL_STUDIO = Layout(
    _matches_label_studio,
    text_fields=("prompt", *(name for names in TEMPLATES for name in names)),
    other_fields=("annotation_id", "annotations"),
    prepare=_tasks,
    convert=_from_task,
    label_of=SELECTED.get,
)
