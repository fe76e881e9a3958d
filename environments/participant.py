"""What an environment needs of a lone subject."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from cuelab.environments.individuals import Individuals
from cuelab.environments.species import known_species, learner_for, task_for
from cuelab.learners.growing import GrowingBelief
from cuelab.learners.learner import Learner
from cuelab.learners.streams import MAX_SEED, Seed, Stream, seed_of
from cuelab.protocols.design import GROUP, Protocol
from cuelab.protocols.errors import InputError, whole_number
from cuelab.protocols.trial import OUTCOME, cue_name


class Participant:
    """A batch of one, with its own random numbers, belief and history."""

    def __init__(
        self,
        learner: Learner | str | None = None,
        *,
        species: str = "human",
        rng: Seed = None,
        group: str = GROUP,
        number: int = 1,
        outcomes: Sequence[str] = (OUTCOME,),
    ) -> None:
        self.species = known_species(species)
        self.seed = seed_of(rng)
        self.task = task_for(self.species, None)
        if isinstance(outcomes, str):
            outcomes = [outcomes]
        self.outcomes = tuple(sorted(set(map(cue_name, outcomes))))
        self.trials_had: Counter[str] = Counter()  # by the key of their type
        self._had_unnamed_outcome = False
        self._spellings: dict[str, str] = {}  # of the cues that it has met, by their lower case
        numbers = np.array([whole_number("the subject's number", number, 1, MAX_SEED)])
        stream = Stream.of_subjects(self.seed, group, numbers)
        self.become(Individuals(learner_for(self.species, learner), stream, numbers))

    def become(self, individuals: Individuals) -> None:
        """Start afresh, as the one subject among `individuals`."""
        self.individuals = individuals
        self.mind = GrowingBelief(individuals.learner(), individuals.stream.child("inference"))

    @property
    def learner(self) -> Learner:
        """Its theory of learning, with its own values of the parameters."""
        return self.individuals.learner().of_subjects(0)

    def expect_outcomes(self, protocol: Protocol, others: Sequence[str] = ()) -> tuple[str, ...]:
        """Add the outcomes of a `protocol`, and any `others`, to those that it knows of."""
        self._check_spellings(protocol)
        coming = set()
        for _, trial in protocol.trials:
            for outcome in trial.outcomes:
                self.mind.learner.check_outcome(trial.size_of(outcome.name))
                coming.add(outcome.name)
        unnamed = self._had_unnamed_outcome or OUTCOME in coming
        named = {*self.outcomes, *others, *coming} - {OUTCOME}
        if unnamed and named:
            raise InputError(
                "a subject's outcomes must all be named, or none. Write every one "
                f"as in A>({min(named)})."
            )
        self._had_unnamed_outcome = unnamed
        self.outcomes = tuple(sorted(named)) or (OUTCOME,)
        return self.outcomes

    def _check_spellings(self, protocol: Protocol) -> None:
        """`(Tone)` would be a new cue to a subject who has met `(tone)`."""
        for cue in protocol.cues:
            known = self._spellings.setdefault(cue.casefold(), cue)
            if known != cue:
                raise InputError(
                    f"this subject has met {known}, and this is {cue}. "
                    "Use one spelling, or two names."
                )
