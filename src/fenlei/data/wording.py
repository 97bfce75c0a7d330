"""A text's wording: what is left when signs and spaces are dropped and numbers are masked."""

import numpy as np

from fenlei.runtime.kernels import kernel, step
from fenlei.text.codes import DIGIT, HAN_LETTER, KIND_SHIFT, LETTER, Codes

_SHORTEST_MASKED = 8
_MULTIPLIER = np.uint64(0xD6E8FEB86659FD93)
_HALF = np.uint64(32)


def wordings(codes: Codes, masks_numbers: bool = True) -> Codes:
    """Numbers stay where they are most of a text, and so do signs where there is nothing else."""
    return Codes(*_wordings(codes.points, codes.spans, masks_numbers))


def text_hashes(codes: Codes) -> np.ndarray:
    """A 64-bit hash of each text. Model files depend on those of wordings."""
    return _hash_texts(codes.points, codes.spans)


@step
def stir(state: np.uint64, value: np.uint64) -> np.uint64:
    state = (state + value + np.uint64(1)) * _MULTIPLIER
    return state ^ (state >> _HALF)


@step
def weight(code: int) -> int:
    """How much a character says, in letters."""
    return 1 + int(code >> KIND_SHIFT == HAN_LETTER)


@kernel
def _hash_texts(points: np.ndarray, spans: np.ndarray) -> np.ndarray:
    hashes = np.zeros(len(spans), np.uint64)
    for row in range(len(spans)):
        for position in range(spans[row, 0], spans[row, 1]):
            hashes[row] = stir(hashes[row], np.uint64(points[position]))
    return hashes


@kernel
def _wordings(points: np.ndarray, spans: np.ndarray, masks: bool) -> tuple[np.ndarray, np.ndarray]:
    out, ends = np.empty((spans[:, 1] - spans[:, 0]).sum(), np.uint32), np.empty_like(spans)
    written = 0
    for row in range(len(spans)):
        text, room = points[spans[row, 0] : spans[row, 1]], out[written:]
        length = _keep_words(text, room, masks)
        said = _letter_weight(room[:length])
        if said < _SHORTEST_MASKED or 2 * said < _letter_weight(text):
            length = _keep_words(text, room, False)
        if not length:
            length = len(text)
            for position in range(length):
                room[position] = text[position]
        ends[row, 0], ends[row, 1] = written, written + length
        written += length
    return out[:written], ends


@step
def _keep_words(text: np.ndarray, kept: np.ndarray, masks: bool) -> int:
    """Copy the letters and digits; with `masks`, one mark for each run of words with a digit."""
    written = word_start = 0
    numbered = False
    for code in text:
        kind = code >> KIND_SHIFT
        if kind == DIGIT and masks and not numbered:
            numbered = True
            written = word_start - (word_start > 0 and kept[word_start - 1] == DIGIT << KIND_SHIFT)
            kept[written] = DIGIT << KIND_SHIFT
            written += 1
        in_word = LETTER <= kind <= DIGIT
        numbered &= in_word
        if not numbered and (in_word or kind == HAN_LETTER):
            kept[written] = code
            written += 1
        if not in_word:
            word_start = written
    return written


@step
def _letter_weight(text: np.ndarray) -> int:
    total = 0
    for code in text:
        total += (code >> KIND_SHIFT == LETTER) + 2 * (code >> KIND_SHIFT == HAN_LETTER)
    return total
