"""A learner of your own: a network with a hidden layer, which can solve negative patterning.

Run this file, or give it to any command:

    cuelab compare negative-patterning --plugin hidden_layer.py --learners network,rescorla-wagner
"""

import attrs
import numpy as np

import cuelab


class Connections(cuelab.Belief):
    """Cues drive hidden units, h = tanh(W x), and those predict the outcomes, y = U h."""

    def begin(self):
        cues, outcomes, units = self.layout.cues, self.layout.outcomes, self.learner.units
        self.inward = self.stream.child("inward").over(cues, units).normal()
        self.outward = np.zeros((self.subjects, len(outcomes), units))

    def hidden(self, trial):
        return np.tanh(np.einsum("sc,scu->su", trial.cues, self.inward))

    def predict(self, trial):
        return np.einsum("sou,su->so", self.outward, self.hidden(trial))

    def learn(self, trial):
        hidden = self.hidden(trial)
        error = trial.outcome - self.predict(trial)
        step = cuelab.shaped(self.learner.rate, error) * error
        blame = np.einsum("so,sou->su", step, self.outward) * (1 - hidden**2)
        self.outward += np.einsum("so,su->sou", step, hidden)
        self.inward += np.einsum("sc,su->scu", trial.cues, blame)

    def state(self):
        return {
            "inward": cuelab.Variable(self.inward, ["cue", "unit"]),
            "outward": cuelab.Variable(self.outward, ["outcome", "unit"]),
        }


@attrs.frozen(kw_only=True)
class Network(cuelab.Learner):
    """Backpropagation through one hidden layer."""

    belief = Connections
    stochastic = True  # each subject starts with random connections of its own

    rate: float = cuelab.number(0.1, 0, 0.2, fitted=True, about="The learning rate.")
    units: int = cuelab.number(8, 1, 100, whole=True, shared=True, about="Hidden units.")


if __name__ == "__main__":
    cuelab.check_learner(Network())
    found = cuelab.compare("negative-patterning", ["network", "rescorla-wagner"], rng=1)
    print(found.contrasts[["learner", "contrast", "estimate"]])
    result = found.results["network"]
    print(result.state("outward").tail())
    cuelab.state_plot(result, "outward").savefig("outward.png")
