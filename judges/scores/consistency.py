"""How many of the model's own replies say what reply A says, less how many say what B says (Wang et al., 2022)."""

from collections.abc import Mapping, Sequence

from mc3d.judges import builtin_prompts
from mc3d.judges.agreement import Agreement, NoAgreement
from mc3d.judges.expert import ExpertResult, Failure, JudgeError, Pair, Score
from mc3d.judges.runner import Decoding, Draw, Models, Tokens
from mc3d.judges.scores.prompted import Prompter
from mc3d.judges.specs import LocalSpec

TEMPERATURE = 0.7
MAX_NEW_TOKENS = 64


class ConsistencyExpert(Prompter[Tokens]):
    """Nothing of another pair shares a batch with a pair's samples, so not even rounding can change them."""

    def __init__(self, spec: LocalSpec, models: Models) -> None:
        new_tokens = spec.max_new_tokens or MAX_NEW_TOKENS
        super().__init__(spec, models, new_tokens)
        assert spec.nli is not None
        try:
            self._agreement = Agreement(models.classifier(spec.nli), spec.agreement)
        except JudgeError as error:
            raise JudgeError(f"The fault is with its nli_model, {spec.nli.source}. {error}") from error
        self._decoding = Decoding(
            max_new_tokens=new_tokens,
            temperature=spec.temperature or TEMPERATURE,
            one_line=not self.encoder.uses_chat_template,
        )

    def own_terms(self) -> Mapping[str, object]:
        return {
            "samples": self.spec.samples,
            "seed": self.spec.seed,
            "temperature": self._decoding.temperature,
            "max_new_tokens": self._decoding.max_new_tokens,
            "agreement": self._agreement.identity,
        }

    def wordings(self) -> Sequence[str]:
        return builtin_prompts.next_turn(in_chat=self.encoder.uses_chat_template)

    def inputs(self, pair: Pair, context: str) -> list[Tokens]:
        return [self.encoder.continuation(self.render(context), "").prompt]

    def score(self, pairs: Sequence[Pair]) -> list[ExpertResult]:
        outcomes: list[ExpertResult] = [Failure.TOO_LONG] * len(pairs)
        by_prompt: dict[tuple[int, ...], list[int]] = {}
        for row, pair in enumerate(pairs):
            if fitted := self.fitted(pair):
                by_prompt.setdefault(tuple(fitted[0]), []).append(row)
        for prompt, rows in by_prompt.items():
            replies = {reply for row in rows for reply in (pairs[row].response_a, pairs[row].response_b)}
            votes = self._votes(list(prompt), replies)
            for row in rows:
                outcomes[row] = self._outcome(votes[pairs[row].response_a], votes[pairs[row].response_b])
        return outcomes

    def _votes(self, prompt: Tokens, replies: set[str]) -> dict[str, int | Failure]:
        """For each reply, how many samples are in a cluster that agrees with it."""
        draws = [Draw.seeded(prompt, self.spec.seed, number) for number in range(self.spec.samples)]
        samples = [written.text for written in self.runner.generate(draws, self._decoding) if written]
        try:
            if len(samples) < len(draws):
                raise NoAgreement(Failure.NOT_FINITE)
            clusters = self._agreement.clusters(samples)
        except NoAgreement as error:
            return dict.fromkeys(replies, error.failure)
        return {reply: self._support(reply, clusters) for reply in replies}

    def _support(self, reply: str, clusters: Mapping[str, int]) -> int | Failure:
        try:
            return sum(clusters[first] for first in self._agreement.agreeing(reply, list(clusters)))
        except NoAgreement as error:
            return error.failure

    def _outcome(self, a: int | Failure, b: int | Failure) -> ExpertResult:
        if isinstance(a, Failure):
            return a
        return b if isinstance(b, Failure) else Score.of((a - b) / self.spec.samples)
