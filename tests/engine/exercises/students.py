"""Each exercise solved from what is printed, in plain Python and torch.nn, and never by the engine.

A number's solver gives the answer under "", and mistaken ones under words of the hint they earn.
A prediction's gives the option. A goal's says whether some entries reach it.
"""

import math
import re
import statistics
from collections import Counter
from itertools import accumulate, pairwise

import torch
import torch.nn.functional as F
from torch import nn

from engine.figures.glossary import as_text


class Printed:
    def __init__(self, exercise):
        self.asked = as_text(exercise.asked).replace("−", "-")
        self.words = re.findall("“(.*?)”", self.asked)
        self.numbers = [float(it) for it in re.findall(r"-?\d+(?:\.\d+)?", self.asked)]
        self.tables = [grid.rows for grid in exercise.given]
        self.lines = [list(next(iter(grid.rows.values()))) for grid in exercise.given]
        self.columns = [list(grid.columns) for grid in exercise.given]

    @property
    def ordinal(self):
        names = ["first", "second", "third", "fourth", "fifth"]
        return names.index(re.search("|".join(names), self.asked)[0])

    def by_column(self, at=0):
        return dict(zip(self.columns[at], self.lines[at], strict=True))


def dot(a, b):
    return sum(x * y for x, y in zip(a, b, strict=True))


def softmax(scores):
    return [math.exp(it) / sum(map(math.exp, scores)) for it in scores]


def fractions(percents):
    return [float(it.rstrip("%")) / 100 for it in percents]


def moves(before, after):
    if math.isclose(before, after, abs_tol=1e-9):
        return "It stays the same"
    return "It goes up" if after > before else "It goes down"


def is_top(scores, word):
    return all(score < scores[word] - 1e-9 for other, score in scores.items() if other != word)


# Tokenizer


def glued(word, pieces, once=False):
    tokens, left = list(word), list(pieces)
    while found := [
        (left.index(a + b), i) for i, (a, b) in enumerate(pairwise(tokens)) if a + b in left
    ]:
        rank, at = min(found)
        tokens[at : at + 2] = [left.pop(rank) if once else left[rank]]
    return tokens


def tokenizer_pair(it):
    counts = Counter()
    for word, times in it.by_column().items():
        counts.update([a + b for a, b in pairwise(word)] * times)
    (pair, most), (_, second) = counts.most_common(2)
    assert most > second
    return {
        "": most,
        "each word once": sum(word.count(pair) for word in it.by_column()),
        "pair twice": sum(times for word, times in it.by_column().items() if pair in word),
        "another pair": second,
    }


def tokenizer_cut(it):
    (word,), pieces = it.words, it.lines[0]
    rest, greedy = word, 0
    while rest:
        rest = rest[max([1, *(len(piece) for piece in pieces if rest.startswith(piece))]) :]
        greedy += 1
    return {"": len(glued(word, pieces)), "number of letters": len(word), "left to right": greedy}


def tokenizer_reword(it):
    ids = it.by_column()
    old, new = ([ids.get(w, ids["any other"]) for w in text.lower().split()] for text in it.words)
    if len(new) == len(old) + 1:
        return "There is one more id"
    changed = sum(a != b for a, b in zip(old, new, strict=True))
    return ["They stay the same", "One id changes", "Two ids change"][changed]


def tokenizer_glue(it, entered):
    return sum(len(glued(word, entered)) for word in it.lines[0]) <= it.numbers[0]


# Embeddings


def cosine(a, b):
    return dot(a, b) / (math.hypot(*a) * math.hypot(*b) or 1)


def embeddings_lookup(it):
    table = nn.Embedding.from_pretrained(torch.tensor([*it.tables[1].values()]).float())
    word, at = it.words[0], it.ordinal
    found = float(table(torch.tensor(it.by_column()[word]))[at])
    by_place = float(table.weight[it.columns[0].index(word), at])
    return {"": found * 2, "by √4": found, "multiplied by 4": found * 4, "place": by_place * 2}


def embeddings_alike(it):
    a, b = it.tables[0].values()
    return {
        "": cosine(a, b),
        "That is the dot product": dot(a, b),
        "added the two lengths": dot(a, b) / (math.hypot(*a) + math.hypot(*b)),
        "square roots": dot(a, b) / dot(a, a) / dot(b, b),
    }


def embeddings_stretch(it):
    (a, b), (by,) = it.tables[0].values(), it.numbers
    measure = cosine if "cosine" in it.asked else dot
    after = measure([by * x for x in a], [by * x for x in b] if "both" in it.asked else b)
    ratio = round(after / measure(a, b), 6)
    plain = {1: "It stays the same", -1: "Only its sign changes"}
    return plain.get(ratio, f"It is multiplied by {ratio:g}")


def embeddings_between(it, entered):
    return all(round(cosine(entered, row), 3) >= it.numbers[0] for row in it.tables[0].values())


# Positions


def turned(vector, place):
    point = complex(*vector) * 1j ** int(place)
    return point.real, point.imag


def positions_waves(it):
    text, word = it.words
    place, at = text.split().index(word), it.ordinal

    def mark(p):
        return [math.sin(p), math.cos(p), math.sin(p / 10), math.cos(p / 10)]

    own = it.lines[0][at]
    assert any(abs(mark(place)[at] - cell) < 1e-9 for row in it.tables[1].values() for cell in row)
    return {
        "": own + mark(place)[at],
        "places from 1": own + mark(place + 1)[at],
        "sin and cos": own + mark(place)[[1, 0, 3, 2][at]],
        "degrees": own + mark(place * math.pi / 180)[at],
    }


def positions_turn(it):
    (query, key), (m, n) = it.lines, it.numbers
    return {
        "": dot(turned(query, m), turned(key, n)),
        "before turning": dot(query, key),
        "other way": dot(turned(query, 3 * m), turned(key, 3 * n)),
    }


def positions_move(it):
    (query, key), (m, n, said) = it.lines, it.numbers
    assert dot(turned(query, m), turned(key, n)) == said
    count = 1 if "One new" in it.asked else 2
    after = dot(turned(query, m + count), turned(key, n + (count if "start" in it.asked else 0)))
    return "It stays the same" if after == said else f"It becomes {after:g}"


def positions_look_back(it, entered):
    places, (asking, wanted) = it.by_column(), it.words
    query = turned(entered, places[asking])
    return is_top({w: dot(query, turned(it.lines[1], at)) for w, at in places.items()}, wanted)


# Attention


def shares(query, keys, seen, scale=None):
    q, k = torch.tensor([[query]]).double(), torch.tensor([keys[:seen]]).double()
    picks = torch.eye(seen).double()[None]
    return F.scaled_dot_product_attention(q, k, picks, scale=scale)[0, 0].tolist()


def attention_score(it):
    match = dot(*it.lines)
    return {"": match / math.sqrt(len(it.lines[0])), "√d_k": match, "divided by 4": match / 4}


def attention_share(it):
    text, asking, wanted = it.words
    words, query, keys = text.split(), it.lines[0], [*it.tables[1].values()]
    seen, at = words.index(asking) + 1, words.index(wanted)
    assert {f"{dot(query, key) / 2:g}".replace("-", "−") for key in keys} <= {*it.columns[2]}
    return {
        "": shares(query, keys, seen)[at],
        "√d_k": shares(query, keys, seen, scale=1)[at],
        "ignored the mask": shares(query, keys, len(words))[at],
        "looks at itself": shares(query, keys, seen - 1)[at],
        "divided by 4": shares(query, keys, seen, scale=0.25)[at],
        "scores themselves": dot(query, keys[at]) / sum(dot(query, key) for key in keys[:seen]),
    }


def attention_mix(it):
    values = [value[it.ordinal] for value in it.tables[1].values()]
    assert math.isclose(sum(fractions(it.lines[0])), 1)
    return {"": dot(fractions(it.lines[0]), values), "plain average": statistics.mean(values)}


def attention_change(it):
    text, asking, wanted, *other = it.words
    words, query, keys = text.split(), it.lines[0], dict(it.tables[1])
    seen, at = words.index(asking) + 1, words.index(wanted)
    before = shares(query, [*keys.values()], seen)[at]
    if "The key of" in it.asked:
        keys[other[0]] = it.numbers
    query = [0] * 4 if "set to 0" in it.asked else query
    seen, scale = 4 if "mask" in it.asked else seen, 1 if "square root" in it.asked else None
    return moves(before, shares(query, [*keys.values()], seen, scale)[at])


def attention_aim(it, entered):
    keys = it.tables[0]
    return shares(entered, [*keys.values()], len(keys))[[*keys].index(it.words[1])] > 0.5


# Feed-forward


def network(neurons, vector, activation=F.relu):
    table = torch.tensor([*neurons.values()]).double()
    hidden = F.linear(torch.tensor(vector).double(), table[:, :2], table[:, 2])
    return float(activation(hidden) @ table[:, 3])


def feed_forward_firing(it):
    totals = [dot([*it.lines[0], 1], neuron) for neuron in it.tables[1].values()]
    bare = [dot([*it.lines[0], 0], neuron) for neuron in it.tables[1].values()]
    assert 0 not in totals
    return {"": sum(x > 0 for x in totals) / 5, "biases": sum(x > 0 for x in bare) / 5}


def feed_forward_result(it):
    vector, neurons = it.lines[0], it.tables[1]
    return {
        "": network(neurons, vector),
        "left out the activation": network(neurons, vector, nn.Identity()),
        "biases": network({n: [a, b, 0, out] for n, (a, b, _, out) in neurons.items()}, vector),
        "positive number": network(neurons, vector, torch.abs),
    }


def feed_forward_change(it):
    vector, neurons = it.lines[0], {name: list(row) for name, row in it.tables[1].items()}
    before = network(neurons, vector)
    if found := re.search(r"bias of neuron (\w)", it.asked):
        neurons[found[1]][2] += it.numbers[0]
    if found := re.search(r"weight out of neuron (\w)", it.asked):
        neurons[found[1]][3] *= 2
    return moves(before, network(neurons, vector, nn.Identity() if "ReLU" in it.asked else F.relu))


def feed_forward_detector(it, entered):
    return {w for w, x in it.tables[0].items() if dot([*x, 1], entered) > 0} == set(it.words)


# Layer norm


def normed(vector):
    norm = nn.LayerNorm(len(vector), eps=1e-20, elementwise_affine=False)
    return norm(torch.tensor(vector).double()).tolist()


def layer_norm_spread(it):
    return {
        "": statistics.pstdev(it.lines[0]),
        "take its square root": statistics.pvariance(it.lines[0]),
        "one less": statistics.stdev(it.lines[0]),
    }


def layer_norm_level(it):
    vector, (gamma, beta) = it.lines
    z, centred = normed(vector)[it.ordinal], vector[it.ordinal] - statistics.mean(vector)
    return {
        "": gamma * z + beta,
        "right so far": z,
        "β before": gamma * (z + beta),
        "one less": gamma * centred / statistics.stdev(vector) + beta,
        "square root": gamma * centred / statistics.pvariance(vector) + beta,
    }


def layer_norm_change(it):
    vector, (_, _, said, by) = it.lines[0], it.numbers
    before = normed(vector)[0]
    assert abs(before - said) < 0.0051
    after = {
        "is added": normed([x + by for x in vector])[0],
        "is multiplied": normed([x * by for x in vector])[0],
        "γ is changed": before * by,
        "β is changed": before + by,
    }
    (after,) = (value for words, value in after.items() if words in it.asked)
    options = {
        "It stays the same": before,
        "Only its sign changes": -before,
        f"It goes up by {abs(by):g}": before + abs(by),
        f"It is multiplied by {abs(by):g}": before * abs(by),
    }
    (right,) = (option for option, value in options.items() if math.isclose(value, after))
    return right


def layer_norm_stand_out(it, entered):
    first = round(normed([*it.lines[0][:2], *entered])[0], 3)
    return first >= it.numbers[0] if "or more" in it.asked else first <= it.numbers[0]


# Block


def block_through(it):
    (vector, read), (*weights, out) = it.tables[0].values(), it.lines[1]
    stream = [a + b for a, b in zip(vector, read, strict=True)]
    update = out * max(0, dot(weights, normed(stream)))
    return {
        "": stream[0] + update,
        "That is the feed-forward's result": update,
        "skipped the norm": stream[0] + out * max(0, dot(weights, stream)),
        "after attention has added": stream[0] + out * max(0, dot(weights, normed(vector))),
    }


def block_weights(it):
    width, heads, neurons, blocks = it.lines[0]
    layer = nn.TransformerEncoderLayer(width, heads, neurons, bias=False)
    one = sum(weights.numel() for weights in layer.parameters() if weights.dim() == 2)
    return {"": blocks * one, "one block": one, "three matrices": blocks * (one - width**2)}


def block_switch_off(it):
    (value,) = it.lines[0]
    for block, results in it.tables[1].items():
        for step, result in zip(it.columns[1], results, strict=True):
            is_off = f"The {step} of {block} is switched off".lower() in it.asked.lower()
            replaces = "replaces" in it.asked and block == "Block 0"
            value = (0 if replaces else value) + (0 if is_off else result)
    return f"It is {value}"


def block_steer(it, entered):
    final = [a + b for a, b in zip(it.lines[0], entered, strict=True)]
    return is_top({word: dot(final, row) for word, row in it.tables[1].items()}, it.words[0])


# Next token


def chance(scores, word, temperature=1):
    if temperature == 0:
        return float(is_top(scores, word))
    return softmax([score / temperature for score in scores.values()])[[*scores].index(word)]


def next_token_chance(it):
    scores, (word,) = {w: dot(it.lines[0], row) for w, row in it.tables[1].items()}, it.words
    return {"": chance(scores, word), "themselves": scores[word] / sum(scores.values())}


def next_token_heat(it):
    scores, (word,), (heat,) = it.by_column(), it.words, it.numbers
    return {
        "": chance(scores, word, heat),
        "left out the temperature": chance(scores, word),
        "multiplied by the temperature": chance(scores, word, 1 / heat),
    }


def next_token_top_p(it):
    chances, p = fractions(it.lines[0]), it.numbers[0] / 100
    totals = [round(total, 9) for total in accumulate(sorted(chances, reverse=True))]
    assert p not in totals and totals[-1] == 1 and len(set(chances)) == len(chances)
    own = chances[it.columns[0].index(it.words[0])]
    return {"": own / min(t for t in totals if t > p), "before the cut": own, "by p": own / p}


def next_token_change(it):
    scores, word, (number,) = it.by_column(), it.words[-1], it.numbers
    before = chance(scores, word)
    if "every score" in it.asked:
        scores = {other: score + number for other, score in scores.items()}
    if "The score of" in it.asked:
        scores[it.words[0]] = number
    return moves(before, chance(scores, word, number if "temperature" in it.asked else 1))


def next_token_dial(it, entered):
    low, high = it.numbers
    return low <= round(100 * chance(it.by_column(), it.words[0], entered[0]), 1) <= high
