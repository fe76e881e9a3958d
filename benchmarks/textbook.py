"""Textbook effects that no learner was tuned on: python benchmarks/textbook.py [LEARNER ...]

Each is a pair of designs, and animals respond more on the first one's probe. The directions are
model-labelled from general knowledge of the field, and the trial counts are a choice.
"""

import sys

import cuelab

K, L = "[in context K]", "[in context L]"
INHIBITOR = "20A+ / 20B+ / 20BX-"
EFFECTS = {
    "summation": ("20A+ / 20B+ | AB?", "20A+ / 20B+ | A?"),
    "larger outcome": ("10A++ | A?", "10A+ | A?"),
    "intense cue overshadows": ("10AB*0.5+ | A?", "10A*0.5B+ | A?"),
    "outcome probability": ("40A+@75% | A?", "40A+@25% | A?"),
    "context discrimination": (
        " | ".join([f"5A+ {K} | 5A- {L}"] * 4) + f" | A? {K}",
        " | ".join([f"5A+ {K} | 5A- {L}"] * 4) + f" | A? {L}",
    ),
    "inhibition survives exposure": (f"{INHIBITOR} | 40X- | AC?", f"{INHIBITOR} | 40X- | AX?"),
    "protection from extinction": (f"{INHIBITOR} | 12AX- | A?", f"{INHIBITOR} | 12A- | A?"),
    "extinction deepens in compound": ("20A+ / 20B+ | 10A- | A?", "20A+ / 20B+ | 10AB- | A?"),
    "backward inhibition": ("10B+ | 10AX- | 10A+ | BC?", "10B+ | 10AX- | 10A+ | BX?"),
    "recovery from blocking": ("12A+ | 12AX+ | 40A- | X?", "12A+ | 12AX+ | X?"),
    "latent inhibition needs its context": (
        f"30A- {L} | 4A+ {K} | A? {K}",
        f"30A- {K} | 4A+ {K} | A? {K}",
    ),
    "learned irrelevance": (
        f"40- {K} | 4A+ {K} | A?",
        f"10A+ / 10A- / 10+ / 10- {K} | 4A+ {K} | A?",
    ),
    "negative transfer": ("30B=0.5 | 3A++ | A?", "30A=0.5 | 3A++ | A?"),
    "recovery from overexpectation": (
        "16A+ / 16B+ | 8AB+ | A? [after 7 days]",
        "16A+ / 16B+ | 8AB+ | A?",
    ),
    "extinction of a link between cues": ("20AB- | 20A+ | B?", "20AB- | 20B- | 20A+ | B?"),
    "extinction in many contexts": (
        f"15A+ {K} | 30A- {L} | A? [in context N]",
        f"15A+ {K} | 15A- {L} | 15A- [in context M] | A? [in context N]",
    ),
}


def prediction(design: str, learner: str) -> float:
    study = cuelab.Study(design, learner=learner, species="rat", subjects=100)
    return cuelab.simulate(study, rng=1).responses["prediction"].mean()


if __name__ == "__main__":
    learners = sys.argv[1:] or ["structure", "rescorla-wagner"]
    print(f"| effect | {' | '.join(learners)} |\n" + "|---" * (1 + len(learners)) + "|")
    for effect, (more, less) in EFFECTS.items():
        sizes = [prediction(more, learner) - prediction(less, learner) for learner in learners]
        print(f"| {effect} | {' | '.join(f'{size:z.2f}' for size in sizes)} |")
