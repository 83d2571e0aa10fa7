"""English sentences paired with simplified Japanese in Latin letters, written by rule.

English is subject, verb, object, place, time. Here it is time, subject, place, object, verb,
with a marker after each noun, so a translator has to reorder as it goes.
"""

import random

from .world import is_held_out

ABOUT = (
    "Trained to turn short generated English sentences about animals and people into "
    "simplified Japanese in Latin letters, where the verb comes last."
)


def _pairs(text: str) -> list[tuple[str, str]]:
    return [(english, japanese) for english, japanese in (p.split(":") for p in text.split())]


BEINGS = _pairs(
    """cat:neko mouse:nezumi dog:inu fox:kitsune wolf:ookami bear:kuma bird:tori rabbit:usagi
    horse:uma cow:ushi pig:buta frog:kaeru snake:hebi monkey:saru owl:fukurou goat:yagi
    teacher:sensei doctor:isha student:gakusei child:kodomo friend:tomodachi singer:kashu"""
)
FOODS = _pairs("pizza:piza curry:karee sushi:sushi bread:pan fish:sakana apple:ringo egg:tamago")
THINGS = _pairs("book:hon letter:tegami key:kagi flower:hana map:chizu hat:boushi photo:shashin")
LOOKS = _pairs(
    "big:ookii small:chiisai white:shiroi black:kuroi red:akai young:wakai clever:kashikoi"
)
PLACES = _pairs(
    "garden:niwa park:kouen school:gakkou station:eki forest:mori kitchen:daidokoro market:ichiba"
)
TIMES = _pairs("yesterday:kinou today:kyou again:mata")
VERBS = [
    (_pairs("chased:oikaketa saw:mita helped:tasuketa called:yonda found:mitsuketa"), BEINGS),
    (_pairs("ate:tabeta bought:katta made:tsukutta"), FOODS),
    (_pairs("bought:katta lost:nakushita found:mitsuketa saw:mita"), THINGS),
]
GIVING = _pairs("gave:ageta showed:miseta sent:okutta")
ALONE = _pairs("slept:neta sat:suwatta laughed:waratta sang:utatta played:asonda")


def _noun(rng: random.Random, nouns: list[tuple[str, str]]) -> tuple[str, str]:
    english, japanese = rng.choice(nouns)
    if rng.random() >= 0.35:
        return f"the {english}", japanese
    look = rng.choice(LOOKS if nouns is BEINGS else LOOKS[:5])
    return f"the {look[0]} {english}", f"{look[1]} {japanese}"


def _pair(rng: random.Random) -> tuple[str, str]:
    subject, kind = _noun(rng, BEINGS), rng.random()
    if kind < 0.1:
        english, japanese = rng.choice(ALONE)
    elif kind < 0.3:
        verb, thing, taker = rng.choice(GIVING), _noun(rng, THINGS + FOODS), _noun(rng, BEINGS)
        english = f"{verb[0]} {thing[0]} to {taker[0]}"
        japanese = f"{taker[1]} ni {thing[1]} o {verb[1]}"
    else:
        verbs, objects = rng.choices(VERBS, [3, 1, 1])[0]
        verb, thing = rng.choice(verbs), _noun(rng, objects)
        english, japanese = f"{verb[0]} {thing[0]}", f"{thing[1]} o {verb[1]}"
    if rng.random() < 0.45:
        place = rng.choice(PLACES)
        english, japanese = f"{english} in the {place[0]}", f"{place[1]} de {japanese}"
    english, japanese = f"{subject[0]} {english}", f"{subject[1]} ga {japanese}"
    if rng.random() < 0.35:
        time = rng.choice(TIMES)
        english, japanese = f"{english} {time[0]}", f"{time[1]} {japanese}"
    return english, japanese


def pairs(count: int, held_out: bool = False, seed: int = 0) -> list[tuple[str, str]]:
    rng, found = random.Random(seed), list[tuple[str, str]]()
    while len(found) < count:
        english, japanese = _pair(rng)
        if is_held_out(english) == held_out:
            stop = " ." if rng.random() < 0.3 else ""  # people type it either way
            found.append((english + stop, japanese + stop))
    return found
