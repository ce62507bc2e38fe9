"""Label Studio's exports: JSON with a row for each task, and JSON-MIN or CSV with one for each annotation."""

from collections.abc import Iterator, Sequence, Set
from typing import Any

from mc3d.cli.files.cells import structure_in
from mc3d.cli.files.fields import REPLIES, Fields, Place, Row, listed
from mc3d.cli.files.labels import majority
from mc3d.cli.files.layouts.layout import Layout, adopt
from mc3d.cli.files.source import Source
from mc3d.crc import Label

SELECTED: dict[str, Label] = {"left": "A", "right": "B"}
TEMPLATES = (("answer1", "answer2"), ("text1", "text2"), ("left", "right"))
"""An export does not say which field was shown on the left. These are the stock templates' names, and plain ones."""
OWN_ID = "mc3d_id"
"""In the tasks that mc3d writes. Label Studio's flat exports overwrite `id`."""
SEVERAL_QUESTIONS = "an annotation answers several pairwise questions. Keep the one that mc3d is to judge."
OF_AN_ANNOTATION = ("annotation_id", "annotator", "lead_time", "created_at", "updated_at")


def _shows_label_studio(names: Set[str], rows: Sequence[Row]) -> bool:
    if "annotation_id" in names:
        return any(_selection(value) for _, fields in rows for value in fields.values())
    return "annotations" in names and isinstance(structure_in(rows[0][1].get("data")), dict)


def _tasks(rows: list[Row], _: Source) -> list[Row]:
    """One row for each task, with its annotations' `votes`."""
    tasks: dict[object, Row] = {}
    for place, fields in rows:
        task, votes = _of_task(place, fields) if "data" in fields else _of_annotation(fields)
        if len(votes) > 1 and "data" not in fields:
            raise place.problem(SEVERAL_QUESTIONS)
        key = place if "data" in fields or not fields.get("id") else str(fields["id"])
        own = tasks.setdefault(key, (place, task | {"votes": []} | ({"voters": []} if OWN_ID in task else {})))[1]
        for voter, vote in votes:
            own["votes"].append(vote)
            own.get("voters", []).append(voter)
    return list(tasks.values())


def _of_task(place: Place, fields: Fields) -> tuple[Fields, list[tuple[object, str]]]:
    data = structure_in(fields["data"])
    if not (isinstance(data, dict) and isinstance(structure_in(fields.get("annotations") or []), list)):
        raise place.problem("`data` must be a JSON object, and `annotations` a list.")
    made = [one for one in _objects(fields.get("annotations")) if not one.get("was_cancelled")]
    counted = [one for one in made if one.get("ground_truth")] or made
    return {"id": fields.get("id")} | data, [(_voter(one), vote) for one in counted for vote in _vote(place, one)]


def _voter(annotation: Fields) -> object:
    user = annotation.get("completed_by")
    return user.get("id") if isinstance(user, dict) else user


def _vote(place: Place, annotation: Fields) -> list[str]:
    values = [result["value"] for result in _objects(annotation.get("result")) if isinstance(result.get("value"), dict)]
    votes = [str(value["selected"]) for value in values if value.get("selected") not in (None, "none")]
    if len(votes) > 1:
        raise place.problem(SEVERAL_QUESTIONS)
    # The Pairwise tag has no tie, so a project may ask with Choices instead.
    choices = [str(choice) for value in values if isinstance(value.get("choices"), list) for choice in value["choices"]]
    return votes or (choices if len(choices) == 1 else [])


def _of_annotation(fields: Fields) -> tuple[Fields, list[tuple[object, str]]]:
    votes = {name: vote for name, value in fields.items() if (vote := _selection(value))}
    task = {name: value for name, value in fields.items() if name not in votes and name not in OF_AN_ANNOTATION}
    return task, [(fields.get("annotator"), vote) for vote in votes.values()]


def _selection(value: object) -> str | None:
    if isinstance(value, str) and "selected" not in value:
        return None
    return next((result["selected"] for result in _objects(value) if result.get("selected") in ("left", "right")), None)


def _objects(value: Any) -> Iterator[Fields]:
    items = structure_in(value)
    return (item for item in (items if isinstance(items, list) else ()) if isinstance(item, dict))


def _from_task(fields: Fields, source: Source) -> Fields:
    adopt(fields, context="prompt")
    for left, right in TEMPLATES:
        adopt(fields, response_a=left, response_b=right)
    if not (fields.keys() >= set(REPLIES) or OWN_ID in fields):
        raise ValueError(
            f"the export does not say which of {listed(name for name in fields if name != 'votes')} were compared. "
            "Pass --map response_a=LEFT,response_b=RIGHT."
        )
    if "label" not in source.columns:
        fields["label"] = majority(fields["votes"])  # A `label` that came in with the task is not people's answer.
    return fields


LABEL_STUDIO = Layout(
    _shows_label_studio,
    texts=("prompt", *(name for names in TEMPLATES for name in names)),
    others=("annotation_id", "annotations"),
    prepare=_tasks,
    convert=_from_task,
    meaning=SELECTED.get,
)
