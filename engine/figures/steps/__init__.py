"""The stage pages' films: one part of the model, moving from step to step."""
