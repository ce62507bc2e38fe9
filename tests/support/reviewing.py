"""Pairs whose replies say which is better, and a reviewer who uses the desk's routes."""

import panels

BETTER, WORSE = "better", "worse"


def spoken(n, seed=0, **fields):
    """Return n pairs whose replies say which is better, and name their pair, which a blind card does not."""
    return [
        pair
        | {
            "context": f"Question {pair['id']}",
            "response_a": f"{BETTER if pair['label'] == 'A' else WORSE} {pair['id']}",
            "response_b": f"{BETTER if pair['label'] == 'B' else WORSE} {pair['id']}",
        }
        | fields
        for pair in panels.pairs(n, seed)
    ]


def unsure(n, **fields):
    """Return n pairs whose scores are all 0, so that any calibration defers them."""
    return spoken(n, scores=dict.fromkeys(panels.EXPERTS, 0.0), **fields)


def id_of(card):
    """Return the id of the pair on a card."""
    return card["left"].split()[1]


def side(card, quality=BETTER):
    """Return the side of a card, left or right, that has the reply of this quality."""
    return "left" if card["left"].startswith(quality) else "right"


class Reviewer:
    """A named reviewer who uses the review desk's routes."""

    def __init__(self, api, name, **claim):
        self.api, self._claim = api, {"reviewer": name, **claim}

    def hand(self, count=1, **more):
        """Claim up to `count` cards, and return the whole answer."""
        return self.api.post("/v1/review/claims", self._claim | {"count": count} | more)

    def cards(self, count=100):
        """Claim up to `count` cards, and return them."""
        return self.hand(count)["cards"]

    def answer(self, card, quality=BETTER, **more):
        """Choose the reply of this quality, or "tie", and return the answer's `stored`."""
        answer = {"ticket": card["ticket"], "choice": "tie" if quality == "tie" else side(card, quality), **more}
        return self.api.post("/v1/review/answers", answer)["stored"]

    def label_next(self, quality=BETTER, **more):
        """Claim one card, answer it, and return it."""
        [card] = self.cards(1)
        self.answer(card, quality, **more)
        return card

    def skip(self, card):
        """Skip a card."""
        assert self.api.http.post("/v1/review/skips", json={"ticket": card["ticket"]}).status_code == 204

    def undo(self, card):
        """Take back the answer to a card."""
        return self.api.post("/v1/review/undos", {"ticket": card["ticket"]})


def record_of(api, pair):
    """Return what the daemon has stored about a pair."""
    return api.http.get(f"/v1/pairs/{pair['id']}").json()


def feed(api, after=0, **query):
    """Return a page of /v1/outcomes."""
    return api.http.get("/v1/outcomes", params={"after": after, **query}).raise_for_status().json()


def story_of(api, pair):
    """Return the source and verdict of each of a pair's entries in /v1/outcomes."""
    return [(entry["source"], entry["verdict"]) for entry in feed(api)["outcomes"] if entry["id"] == pair["id"]]


def review_of(api, stream="default"):
    """Return the state of a stream's review queue."""
    return api.http.get("/v1/review").json()["streams"][stream]
