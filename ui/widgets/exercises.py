"""A stage's Exercises tab."""

from ..view.lesson import Experiment, Section


def exercises_tab(predict: Section) -> Experiment:
    """`predict` asks about the visitor's own sentence. Links have always called this tab that."""
    return Experiment("predict", "Exercises", predict)
