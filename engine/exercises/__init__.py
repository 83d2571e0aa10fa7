"""Exercises that are small enough for paper. They come from a seed, and the model checks them.

>>> exercise = for_stage("attention", seed=7)["share"]
>>> exercise.check(["25%"]).hint
"""

from .catalogue import MOST_SEED, STAGES, for_stage
from .kinds import Exercise, Goal, Predict, Verdict, WorkOut
from .paper import answer_key, worksheet

__all__ = [
    "MOST_SEED",
    "STAGES",
    "Exercise",
    "Goal",
    "Predict",
    "Verdict",
    "WorkOut",
    "answer_key",
    "for_stage",
    "worksheet",
]
