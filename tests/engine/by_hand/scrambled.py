"""The first weights are mostly zeros, which would hide a sum that reads the wrong cell."""

import random

from engine.by_hand import START

DESIGNS = [
    "tokens=3",
    "norm=post,tokens=5,id.3=7,target=2",
    "mask=off,scale=off,activation=gelu,tokens=4",
    "positions=off,activation=off,norm=post,id.0=8",
]


def scrambled(design, value=lambda draw: round(draw.uniform(-1, 1), 2)):
    draw = random.Random(design)
    weights = [
        f"{name}.{row}.{column}={value(draw)}"
        for name, grid in START.weights.items()
        for row in range(grid.size(0))
        for column in range(grid.size(1))
    ]
    return f"{design},{';'.join(weights)}"
