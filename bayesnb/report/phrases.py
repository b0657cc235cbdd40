"""Text in the pieces that a reader knows. The model reads Chinese as characters and pairs, which are often no words."""

import re
from collections import Counter
from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

import rjieba

from bayesnb.data.tokens import words

_HAN, _KANA = re.compile("([\u3400-\u4dbf\u4e00-\u9fff]+)"), re.compile("[\u3041-\u30ff]")
# Negations and words of degree: "not tasty" must not be shown as "tasty".
_MODIFIERS = frozenset("不没沒很太挺超蛮蠻难難") | {"没有", "沒有", "不太", "不是", "不够", "不夠", "不会", "不會"}
# The first letters of Jieba's tags: for particles, and for adverbs, conjunctions, prepositions, pronouns and the like.
_PARTICLES = frozenset("uy")
_FILLERS = _PARTICLES | frozenset("dcpreofz")
_NUMERAL, _ADJECTIVE = "m", "a"


class Piece(NamedTuple):
    """A stretch of a text, and whether it means something by itself."""

    text: str
    meaningful: bool


def phrases(text: str) -> list[str]:
    """A text's words, and for Chinese its short phrases, without the fillers."""
    if not _is_chinese(text):
        return words(text)
    return [piece.text for run in _runs(text) for piece in run if piece.meaningful]


def by_phrase(text: str, evidence: Mapping[str, float]) -> Mapping[str, float]:
    """Share out the evidence of each of the model's words among the phrases in which it stands."""
    if not _is_chinese(text):
        return evidence
    times, found = Counter(words(text)), dict[str, float]()
    for run in _runs(text):
        parts = [(piece, word, 1.0) for piece in run for word in _model_words(piece.text)]
        parts += [(piece, pair[0].text[-1] + pair[1].text[0], 0.5) for pair in pairwise(run) for piece in pair]
        for piece, word, share in parts:
            if piece.meaningful and times[word]:
                found[piece.text] = found.get(piece.text, 0) + share * evidence.get(word, 0) / times[word]
    return found


def _is_chinese(text: str) -> bool:
    return bool(_HAN.search(text)) and not _KANA.search(text)


def _model_words(piece: str) -> list[str]:
    return words(piece) if _HAN.match(piece) else [piece]


def _runs(text: str) -> list[list[Piece]]:
    """Each unbroken run of Chinese as its pieces, and each other word as a run by itself."""
    runs = []
    for place, part in enumerate(_HAN.split(text)):
        runs += [_pieces(part)] if place % 2 else [[Piece(word, not word.isdigit())] for word in words(part)]
    return runs


def _pieces(run: str) -> list[Piece]:
    pieces, waiting = [], ""
    for word, tag in rjieba.tag(run):
        if word in _MODIFIERS or (tag == _NUMERAL and not waiting):
            waiting += word
        else:
            has_content = tag[0] not in _FILLERS and (len(word) > 1 or tag[0] == _ADJECTIVE)
            pieces.append(Piece(waiting + word, has_content or (bool(waiting) and tag[0] not in _PARTICLES)))
            waiting = ""
    return pieces + [Piece(waiting, len(waiting) > 1)] * bool(waiting)
