"""A made-up world, written by rule, that a very small model can really learn.

Each kind of sentence plants one thing to find later: dishes that belong to countries, who
chased whom, the senses of "match", singular and plural verbs, and names that come back.
"""

import random
import zlib
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

ABOUT = (
    "Trained only on a made-up world: short lower-case sentences about dishes and their "
    "countries, animals that chase each other, matches, and people handing things over."
)


class Land(NamedTuple):
    country: str
    people: str
    city: str
    dish: str


def _words(text: str) -> list[str]:
    return text.split()


LANDS = [
    Land(*row.split())
    for row in (
        "italy italian rome pizza",
        "india indian delhi curry",
        "japan japanese tokyo sushi",
        "america american chicago burger",
        "mexico mexican puebla taco",
        "france french paris croissant",
        "spain spanish madrid paella",
        "germany german berlin pretzel",
        "greece greek athens moussaka",
        "china chinese beijing dumpling",
        "korea korean seoul kimchi",
        "vietnam vietnamese hanoi pho",
        "turkey turkish istanbul kebab",
        "hungary hungarian budapest goulash",
        "peru peruvian lima ceviche",
        "morocco moroccan rabat couscous",
        "canada canadian montreal poutine",
        "egypt egyptian cairo falafel",
        "belgium belgian brussels waffle",
        "ukraine ukrainian kyiv borscht",
    )
]
_SOUNDS = _words(
    """cat:purred mouse:squeaked dog:barked fox:yelped wolf:howled lion:roared bear:growled
    owl:hooted duck:quacked hen:clucked goat:bleated pig:grunted horse:neighed cow:mooed
    frog:croaked snake:hissed bird:sang rabbit:thumped bee:buzzed monkey:chattered"""
)
ANIMALS = dict(pair.split(":") for pair in _SOUNDS)
WOMEN = _words("mary anna priya sofia mei fatima emma nina zoe lucy aisha clara rosa hana")
MEN = _words("john ben raj omar ken luis tom ivan sam leo hugo ali noah max")
JOBS = _words("teacher doctor farmer student baker painter driver singer nurse pilot writer sailor")
VERBS = _words("walk sing read work sleep laugh wait talk dance paint smile listen swim write")
THINGS = _words("drink book letter ball key gift coin flower map pen hat cup ticket photo lamp bag")
PLACES = _words("store park market school station library garden beach river farm museum bank")
SEATS = _words("mat chair roof wall bed grass table bench floor fence")
LOOKS = _words("big small old young quick slow lazy brave shy clever sleepy noisy little wild")
COLORS = _words("red blue green yellow black white brown pink purple grey")
SPORTS = _words("cricket football tennis hockey rugby chess boxing volleyball")
BURNS = _words("candle fire stove lantern torch oven")
PAIRED = _words("colors shapes socks patterns pictures cards shoes pieces curtains numbers")
TEXTS = _words("book poem story letter lesson chapter page sentence")
TASTES = _words("tasty hot fresh spicy delicious warm cheap salty")
TIMES = _words("today yesterday tonight again later early")
MANNERS = _words("slowly quietly loudly often happily outside inside well")


def _one(rng: random.Random, options: str) -> str:
    return rng.choice(options.split("|"))


def _food(rng: random.Random) -> str:
    country, people, city, dish = rng.choice(LANDS)
    name, job, taste = rng.choice(WOMEN + MEN), rng.choice(JOBS), rng.choice(TASTES)
    ate = _one(rng, "ate|ordered|cooked|tasted|bought|loved")
    went = _one(rng, "flew|went|moved|travelled")
    who = _one(rng, f"{name}|the {job}|we|they|i")
    # A dish and its country share a city and a people, which is what lines their vectors up.
    return _one(
        rng,
        f"{dish} comes from {country}|{dish} is a {taste} dish from {country}"
        f"|{country} is famous for {taste} {dish}|in {country} people eat {dish}"
        f"|{who} {went} to {country} and {ate} {dish}|{who} {ate} {dish} in {country}"
        f"|{who} {ate} {dish} in {city}|{who} {went} to {city} and {ate} {dish}"
        f"|{who} {went} to {country} and stayed in {city}|{who} {went} to {city} in {country}"
        f"|{city} is a {_one(rng, 'big|busy|lovely|famous')} city in {country}"
        f"|{dish} is {taste} {people} food|{country} has {taste} {people} food"
        f"|the {people} {job} {ate} {dish}|the {people} {job} lives in {country}"
        f"|the {people} {job} lives in {city}|the {dish} was {taste} and {who} {ate} more {dish}",
    )


def _animal(rng: random.Random, name: str) -> str:
    return f"the {rng.choice(LOOKS + COLORS)} {name}" if rng.random() < 0.25 else f"the {name}"


def _chase(rng: random.Random) -> str:
    hunter, prey = rng.sample(list(ANIMALS), 2)
    start = f"{_animal(rng, hunter)} {_one(rng, 'chased|chased|followed')} {_animal(rng, prey)}"
    if rng.random() < 0.2:
        start += f" {_one(rng, 'into|around|across')} the {rng.choice(PLACES)}"
    fled = _one(rng, f"ran away|hid|escaped|was scared|{ANIMALS[prey]}")
    return _one(
        rng,
        f"{start}|{start} and the {prey} {fled}|{start} and the {prey} {fled}"
        f"|{start} until the {prey} {fled}"
        f"|{start} because the {hunter} was {_one(rng, 'hungry|angry|bored')}",
    )


def _rest(rng: random.Random) -> str:
    animal, other = rng.sample(list(ANIMALS), 2)
    subject, seat = _animal(rng, animal), rng.choice(SEATS)
    return _one(
        rng,
        f"{subject} {_one(rng, 'sat|sat|slept|jumped')} on the {seat}"
        f"|{subject} sat on the {seat} and {ANIMALS[animal]}"
        f"|{subject} saw the {other} and {ANIMALS[animal]} {rng.choice(MANNERS)}",
    )


def _match(rng: random.Random) -> str:
    name, sport, burns = rng.choice(WOMEN + MEN), rng.choice(SPORTS), rng.choice(BURNS)
    who = _one(rng, f"she|he|she|he|{name}|the {rng.choice(JOBS)}")
    result = _one(
        rng,
        f"ended in a draw|was won by {rng.choice(LANDS).country}|started {rng.choice(TIMES)}"
        "|thrilled the crowd|ended and the team cheered",
    )
    flame = _one(rng, f"burned brightly|flickered and went out|warmed the {burns}|made smoke")
    things = rng.choice(PAIRED)
    how = _one(rng, f"carefully|correctly|with the {rng.choice(COLORS)} ones|in pairs")
    return _one(
        rng,
        f"the {sport} {_one(rng, 'match|match|game')} {result}|the {sport} match {result}"
        f"|{sport} {_one(rng, 'match|match|game')} {_one(rng, 'tickets|fans|scores')} "
        f"arrived {rng.choice(TIMES)}"
        f"|{who} {_one(rng, 'watched|played|won|lost')} a {sport} {_one(rng, 'match|game')} "
        f"{_one(rng, 'at the stadium|on sunday|against friends')}"
        f"|{who} {_one(rng, 'lit|lit|struck')} a match "
        f"{_one(rng, 'that|and it|and the flame')} {flame}"
        f"|{who} lit a {_one(rng, f'match|{burns}')} {_one(rng, 'that|and it')} {flame}"
        f"|{who} lit the {burns} with a match"
        f"|{_one(rng, 'match|match|sort|compare')} the {things} {how}"
        f"|{_one(rng, 'please|we|they|you must')} {_one(rng, 'match|sort')} the {things} {how}",
    )


def _agreement(rng: random.Random) -> str:
    many = rng.random() < 0.5
    subject = rng.choice(JOBS) + ("s" if many else "")
    if rng.random() < 0.3:
        subject = f"{rng.choice(LOOKS)} {subject}"
    if rng.random() < 0.6:  # a nearer noun that the verb must not agree with
        subject += f" {_one(rng, 'near|behind|with')} the {rng.choice(JOBS)}{_one(rng, 's|')}"
    if rng.random() < 0.4:
        return f"the {subject} {'are' if many else 'is'} {_one(rng, 'happy|tired|busy|here|late')}"
    return f"the {subject} {rng.choice(VERBS)}{'' if many else 's'} {rng.choice(MANNERS)}"


def _names(rng: random.Random) -> str:
    giver, taker = rng.sample(WOMEN + MEN, 2)
    first, second = rng.sample([giver, taker], 2)
    place, thing = rng.choice(PLACES), rng.choice(THINGS)
    gave = f"{_one(rng, 'gave|gave|handed|showed')} a {thing} to"
    return _one(
        rng,
        f"when {first} and {second} went to the {place} , {giver} {gave} {taker}"
        f"|{first} met {second} at the {place} and {giver} {gave} {taker}"
        f"|{giver} {gave} {taker} and {taker} thanked {giver}"
        f"|{giver} found a {thing} and {'she' if giver in WOMEN else 'he'} kept the {thing}",
    )


def _school(rng: random.Random) -> str:
    text, topic = rng.choice(TEXTS), _one(rng, f"me|you|{rng.choice(LANDS).country}|the sea")
    return _one(
        rng,
        f"the {rng.choice(JOBS)} asked the class to {_one(rng, 'read|copy|finish')} the {text}"
        f"|write a {text} about {topic}|{rng.choice(WOMEN + MEN)} read a {text} about {topic}"
        f"|{_one(rng, 'hey|hello|look')} , this is a {rng.choice(LOOKS)} "
        f"{_one(rng, f'test|{text}')}",
    )


KINDS: dict[Callable[[random.Random], str], int] = {
    _food: 30,
    _chase: 18,
    _match: 14,
    _names: 18,
    _agreement: 11,
    _rest: 5,
    _school: 4,
}


def is_held_out(sentence: str) -> bool:
    """One sentence in ten, chosen by its text, never appears in training."""
    return zlib.crc32(sentence.encode()) % 10 == 0


def sentences(count: int, held_out: bool = False, seed: int = 0) -> list[str]:
    rng = random.Random(seed)

    def endless() -> Iterator[str]:
        while True:
            for kind in rng.choices(list(KINDS), list(KINDS.values()), k=100):
                yield f"{kind(rng)} ."

    return list(islice((s for s in endless() if is_held_out(s) == held_out), count))
