"""Turns text in any script into the terms that BM25 matches."""

import unicodedata
from functools import lru_cache

from rankwise.errors import needs_extra, unknown

VARIANT_WEIGHT = 0.25
"""What a word counts for without its accents, or as one of its parts. As written it counts 1."""
_NO_LANGUAGE = "none"
_WORDS_REMEMBERED = 200_000

# One of these characters can be a word. Korean has spaces, but joins its particles to the word before.
_SYLLABIC = r"[[\p{Han}\p{Hangul}]&&[\p{L}\p{N}]]"
# Line_Break=SA is Thai, Lao, Khmer, Burmese and their kin.
_UNSPACED = rf"[{_SYLLABIC}[[\p{{scx=Hiragana}}\p{{scx=Katakana}}\p{{Line_Break=SA}}]&&\p{{L}}]]"
_CHARACTER = rf"{_UNSPACED}\p{{M}}*+"
_LETTER = rf"[[\p{{L}}\p{{N}}]--{_UNSPACED}]"
# The signs of C++ and C# belong to the word, and a possessive 's does not.
_WORD = r"({start}{rest}*+(?:(?:\+\+|\#)(?!\w))?)(?:['’]s\b)?"
# Digits stay with their letters, or a code such as B52 would match every B and every 52.
_BETWEEN_PARTS = r"[_+\#]+|(?<=\p{Ll})(?=\p{Lu})|(?<=[\p{Lu}\p{N}])(?=\p{Lu}\p{Ll}{2})"
# The vowel signs of Indic scripts are no accents. Those of Hebrew and Arabic are mostly left out in writing.
_ACCENT = r"[\u0300-\u036f\u0640[\p{Mn}&&[\p{scx=Hebrew}\p{scx=Arabic}]]]"
_WITHOUT_DECOMPOSITION = str.maketrans(
    {"ı": "i", "ø": "o", "ł": "l", "đ": "d", "ħ": "h", "æ": "ae", "œ": "oe"}
)

Terms = tuple[tuple[str, float], ...]


class Analyzer:
    def __init__(self, language: str) -> None:
        with needs_extra("bm25", "BM25"):
            import bm25s
            import regex
            import Stemmer

        language = language.lower()
        if language not in (known := [*Stemmer.algorithms(), _NO_LANGUAGE]):
            raise unknown("language", language, known)
        suffix = "EN" if language in ("english", "porter") else language.upper()
        self._stop_words = frozenset(map(_lower_case, getattr(bm25s.stopwords, f"STOPWORDS_{suffix}", ())))
        self._stem = str if language == _NO_LANGUAGE else Stemmer.Stemmer(language, 0).stemWord
        self.lacks_stop_words = language != _NO_LANGUAGE and not self._stop_words

        def compiled(pattern: str) -> "regex.Pattern[str]":
            return regex.compile(pattern, regex.VERSION1)

        self._ascii_word = compiled(_WORD.format(start="[a-zA-Z0-9]", rest="[a-zA-Z0-9_]"))
        self._word = compiled(_WORD.format(start=_LETTER, rest=rf"[{_LETTER}\p{{M}}_]"))
        self._unspaced_run = compiled(f"(?:{_CHARACTER})++")
        self._character = compiled(_CHARACTER)
        self._syllable = compiled(_SYLLABIC)
        self._invisible = compiled(r"[\p{Default_Ignorable_Code_Point}--\u200b]")
        self._between_parts = compiled(_BETWEEN_PARTS)
        self._accent = compiled(_ACCENT)
        self._digit = compiled(r"[\d--0-9]")
        self._terms_of_spaced = lru_cache(_WORDS_REMEMBERED)(self._analyze)

    def words(self, text: str) -> list[str]:
        """Returns the words as written, and each two neighbouring characters where a script has no spaces."""
        if text.isascii():
            return list(self._ascii_word.findall(text))
        # The trade mark sign would become two more letters of its word.
        text = unicodedata.normalize("NFKC", self._invisible.sub("", text).replace("™", " "))
        words: list[str] = self._word.findall(text)
        for run in self._unspaced_run.findall(text):
            characters = run if run.isalpha() else self._character.findall(run)
            if len(characters) == 1:
                words.append(run)
            else:
                words += map(str.__add__, characters, characters[1:])
                words += self._syllable.findall(run)
        return words

    def terms(self, word: str) -> Terms:
        """Returns a word's terms and their weights, itself first. A stop word has none."""
        return ((word, 1.0),) if self._character.match(word) else self._terms_of_spaced(word)

    def _analyze(self, word: str) -> Terms:
        written = _lower_case(word)
        if written in self._stop_words:
            return ()
        weights = {self._stem(written): 1.0}
        for variant in map(_lower_case, (word, *self._between_parts.split(word))):
            plain = self._without_accents(variant)
            if plain and plain not in self._stop_words:
                weights.setdefault(self._stem(plain), VARIANT_WEIGHT)
        return tuple(weights.items())

    def _without_accents(self, word: str) -> str:
        if word.isascii():
            return word
        bare = self._accent.sub("", unicodedata.normalize("NFD", word)).translate(_WITHOUT_DECOMPOSITION)
        return unicodedata.normalize("NFC", self._digit.sub(lambda digit: _ascii_digit(digit[0]), bare))


def _ascii_digit(digit: str) -> str:
    return str(unicodedata.digit(digit, digit))


def _lower_case(word: str) -> str:
    # Folding leaves the dot of a Turkish İ as a second dot on the i.
    return word.casefold().replace("i\u0307", "i")
