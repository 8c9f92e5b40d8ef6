"""English words as search terms: stems, the words that say nothing, and synonyms."""

import re
import unicodedata
from functools import lru_cache

# A word, or a number such as 2.5, .5, 2,5 or 1/2. "Counter-clockwise" is one word.
TOKEN = re.compile(
    r"(?:counter|anti)[- ]clockwise|\d+(?:[.,/]\d+)?|(?<![\w.])\.\d+|[^\W\d_]+", re.IGNORECASE
)
_IRREGULAR = {
    "ran": "run", "sat": "sit", "seated": "sit", "stood": "stand", "lying": "lie", "lies": "lie",
    "lay": "lie", "lays": "lie", "laying": "lie", "knelt": "kneel", "fell": "fall", "got": "get",
    "rose": "rise", "threw": "throw", "leapt": "leap", "bent": "bend", "went": "go", "goes": "go",
    "going": "go", "took": "take", "came": "come", "feet": "foot", "dying": "die", "dies": "die",
    "died": "die", "crept": "creep", "spun": "spin", "drank": "drink", "ate": "eat", "does": "do",
    "doing": "do", "did": "do", "began": "begin", "fwd": "forward", "bwd": "backward",
    "meter": "metr", "meters": "metr", "boxing": "boxing", "boxer": "boxing", "swam": "swim",
    "stealthily": "stealth", "stealthy": "stealth", "sneakily": "sneak", "sneaky": "sneak",
}  # fmt: skip


@lru_cache(maxsize=1 << 16)
def stem(word: str) -> str:
    """A lower-case word without its inflection, so that "waves" and "waving" are both "wav"."""
    word = _IRREGULAR.get(word, word)
    if word == "boxing":  # which has nothing to do with a box
        return word
    if len(word) > 4 and word.endswith(("ies", "ied")):
        return word[:-3] + "y"
    if len(word) > 3 and word.endswith("s") and not word.endswith(("ss", "us")):
        word = word[:-1]
    if (match := re.fullmatch(r"(.*[aeiouy].*?)(ing|(?<!e)ed)", word)) and len(match[1]) > 2:
        word = re.sub(r"([bdgmnprt])\1$", r"\1", match[1])
    return word[:-1] if len(word) > 3 and word.endswith("e") else word


def stems(words: str) -> frozenset[str]:
    """The stems of words that are separated by spaces."""
    return frozenset(map(stem, words.split()))


def tokens(text: str) -> list[str]:
    """A text's words and numbers in lower case, without accents or punctuation."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    found = TOKEN.findall("".join(c for c in letters if not unicodedata.combining(c)))
    return [token.replace("-", "").replace(" ", "") for token in found]


SUBJECTS = stems(
    "person man woman character someone somebody figure human guy girl boy child kid lady actor "
    "he she they i we you"
)
DETERMINERS = stems("a an the his her their its my your some another this that")
PREPOSITIONS = stems("to of on onto in into at with by for from as like towards toward off")
STOP_WORDS = (
    SUBJECTS
    | DETERMINERS
    | PREPOSITIONS
    | stems(
        "and or then while is are was be been has have it him them himself herself itself who s m "
        "do perform make take give play get go come keep continue try again first next finally "
        "now just very bit little few several about something thing moment briefly loop rm also "
        "there here once lastly gradually couple more"
    )
)

# Words that mean about the same motion. A label with one of them answers a query with another.
_SYNONYMS = """
walk stroll stride amble saunter wander march
run jog sprint dash
jump leap hop vault bound
punch jab strike boxing uppercut spar
wave greet greeting hello goodbye
stop halt standstill
idle stand wait rest
crouch squat duck
sneak stealth creep prowl
pick lift grab scoop pickup
fall collapse die death dead faint
roll somersault tumble
flip backflip somersault
dance ballet ballerina dancer boogie pirouette
talk speak chat converse conversation
drink sip consume
eat consume
throw toss hurl
sword swordplay fence slash
pistol gun handgun
shoot fire
spell magic cast
cheer celebrate victory
sleep nap
laugh giggle chuckle
wash wipe clean scrub shower
mop sweep
climb clamber scale
stair step upstairs staircase
look glance gaze
confused puzzled
exercise workout
balance equilibrium
push shove
hit flinch
reject refuse
nod agree yes
carry haul lug
box crate parcel
kick karate
chair stool seat stepstool bench
floor ground
soccer football
bow curtsy
tired exhausted weary
angry furious rage
dizzy stagger
shiver tremble
defend block guard
fix repair
pushup pressup
spin twirl pirouette
turn veer pivot
sideways side sidestep strafe
backward back reverse
quick fast sudden abrupt
"""
_GROUPS = [stems(line) for line in _SYNONYMS.split("\n") if line]


def terms(text: str) -> list[str]:
    """The stems of a text's words that say something, in order."""
    return [term for term in map(stem, tokens(text)) if term not in STOP_WORDS]


@lru_cache(maxsize=1 << 12)
def synonyms(term: str) -> frozenset[str]:
    """The other stems that mean about the same as this one."""
    return frozenset().union(*(group for group in _GROUPS if term in group)) - {term}
