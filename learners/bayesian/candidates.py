"""A batch of subjects: one belief for each candidate rule, and the evidence between them."""

from collections.abc import Callable, Iterable, Sequence

import attrs
import numpy as np

from cuelab.learners.learner import Learner
from cuelab.learners.bayesian.policies import Evidence
from cuelab.learners.streams import Array, Stream
from cuelab.learners.trials import Layout, Trace, Trials


@attrs.frozen(eq=False)
class Record:
    """What a batch did over a run of trials."""

    traces: list[Trace]  # one for each candidate
    prediction: Array  # [subject, trial, outcome], under the policy; 0 where none was wanted
    before: Array  # the same for the context alone
    log_evidence: Array  # [subject, phase, rule]: of all trials up to the end of each phase
    evidence: Evidence  # [subject, phase, rule]: of the evidence phases alone


class Batch:
    """Subjects who learn side by side. Cohorts, fits and a lone `Subject` all run through this."""

    def __init__(self, learner: Learner, layout: Layout, stream: Stream) -> None:
        self.learner, self.layout = learner, layout
        stream = stream.child("inference")
        self.beliefs = learner.beliefs(layout, stream)
        self.controls = learner.beliefs(layout, stream) if learner.needs_threshold else []
        self.log_evidence = np.zeros((len(stream.keys), len(self.beliefs)))
        self.evidence = Evidence(self.log_evidence, learner.rule_odds, np.zeros(1, bool))

    def follow(
        self,
        trials: Trials,
        phases: Sequence[tuple[str, str, int]],
        *,
        record: bool = False,
        each: Callable[..., Iterable[Trace]] = map,
    ) -> Record:
        """Go through `trials`, which are divided into `phases`, each a name, a role and a length.

        `each` is a `map` over the beliefs, which may use threads.
        """
        names, roles, lengths = zip(*phases, strict=True)
        ends = np.cumsum(lengths)
        counts = np.repeat(list(map(self.learner.counts, names, roles)), lengths)
        posttraining = np.repeat([role == "posttraining" for role in roles], lengths)
        traces = list(each(lambda belief: belief.follow(trials, record=record), self.beliefs))

        # Running totals have one entry before each trial, and one after the last.
        # The rule is outermost in memory, because NumPy is slow along a short inner axis.
        steps = np.array([trace.log_evidence for trace in traces]).transpose(1, 2, 0)
        counted = _running(self.evidence.log_evidence, self._counted(steps, trials, counts))
        arrived = counts & posttraining & trials.teaches.any(axis=0)
        late = np.logical_or.accumulate(np.concatenate([self.evidence.late, arrived]))
        total = self.log_evidence[:, None] + np.add.reduceat(steps, ends - lengths, 1).cumsum(1)
        prior = self.evidence.prior
        self.log_evidence = total[:, -1]
        self.evidence = Evidence(counted[:, -1], prior, late[-1:])

        prediction, before = traces[0].prediction, traces[0].before
        if len(traces) > 1:
            asked = np.flatnonzero(trials.measured.any(axis=0))
            shares = self.learner.weigh(Evidence(counted[:, asked], prior, late[asked]))
            prediction, before = np.zeros_like(prediction), np.zeros_like(before)
            for rule, trace in enumerate(traces):
                prediction[:, asked] += shares[..., rule, None] * trace.prediction[:, asked]
                before[:, asked] += shares[..., rule, None] * trace.before[:, asked]
        before = before * (trials.context >= 0)[..., None]
        evidence = Evidence(counted[:, ends], prior, late[ends])
        return Record(traces, prediction, before, total, evidence)

    def _counted(self, steps: Array, trials: Trials, counts: Array) -> Array:
        """Each trial's evidence if its phase counts, less the threshold of §3.4.2 if one is due.

        The threshold is the evidence of separate beliefs that see only the single-cue trials.
        """
        counted = np.asarray(steps * counts[:, None])
        single = self.layout.sizes == 1
        for rule, control in enumerate(self.controls):
            alone = trials.teaches & counts & single[trials.compound]
            shown = trials._replace(teaches=alone, measured=np.zeros_like(alone))
            counted[..., rule] -= control.follow(shown).log_evidence
        return counted


def _running(start: Array, steps: Array) -> Array:
    totals = np.concatenate([start.T[..., None], steps.transpose(2, 0, 1)], axis=2).cumsum(axis=2)
    return totals.transpose(1, 2, 0)
