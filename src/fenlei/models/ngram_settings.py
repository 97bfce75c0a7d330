"""The settings that say what a model reads."""

from dataclasses import dataclass, replace

from fenlei.features.counts import LONGEST_NGRAM, Grams
from fenlei.features.featuriser import FeatureSet
from fenlei.features.hashing import CHAR, SUBWORD, WORD
from fenlei.features.vocabulary import WEIGHTINGS, Limits
from fenlei.models.settings import Settings, choice, integer, number, setting, span, word_list
from fenlei.models.useful_features import UsefulFeatures
from fenlei.text.language import is_southeast_asian
from fenlei.text.segment import Segmenter
from fenlei.text.stopwords import BUILT_IN
from fenlei.text.texts import Texts

TOKENS = choice("char", "word", "both")
LONG_TEXT = 200
"""The mean length, in characters, from which texts count as documents."""


@dataclass(frozen=True)
class TokenSettings(Settings):
    tokens: str | None = setting(
        None, TOKENS, "Read characters, words or both.", ("char", "word", "both")
    )
    stopwords: tuple[str, ...] = setting(
        (), word_list(BUILT_IN), "Words to drop. Negations are never dropped."
    )
    dictionary: tuple[str, ...] = setting(
        (), word_list(first_word_only=True), "Words that segmenting must keep whole."
    )
    min_df: int = setting(2, integer(1), "Keep a feature found in this many different texts.")
    max_df: float = setting(1.0, number(0.0001, 1), "Drop a feature found in a larger share.")
    max_features: int | None = setting(None, integer(1), "Keep only the commonest features.")

    @property
    def segmenter(self) -> Segmenter:
        return Segmenter(self.dictionary, self.stopwords)

    def limits(self, most: int | None = None) -> Limits:
        return Limits(self.min_df, self.max_df, self.max_features or most)


@dataclass(frozen=True)
class NgramSettings(TokenSettings):
    ngrams: tuple[int, int] | None = setting(
        None, span(LONGEST_NGRAM), "Lengths of n-gram.", ("1-1", "1-2", "1-3", "2-4")
    )
    weighting: str | None = setting(
        None, choice(*WEIGHTINGS), "How n-grams are weighed.", ("tfidf", "binary")
    )

    edges: int | None = setting(
        None, integer(0, LONGEST_NGRAM), "Also mark a text's first and last 1 to N tokens."
    )
    lead: int | None = setting(
        None, integer(0), "Also read the first N characters as features of their own."
    )

    useful_features: int | None = setting(
        None, integer(1), "Keep only the features that tell the classes apart best."
    )

    def feature_set(
        self, texts: Texts, weighting: str = "tfidf", most: int | None = None, edges: int = 0
    ) -> FeatureSet:
        """The features for these texts; the arguments are the model's own defaults."""
        chinese = texts.mostly_chinese()
        tokens = self.tokens or _usual_tokens(texts, chinese, bool(self.dictionary))
        edges = edges if self.edges is None else self.edges
        words = Grams(WORD, *(self.ngrams or (1, 2)), edges)
        lengths = (1, 4 if is_southeast_asian(texts) else 2) if chinese else (2, 4)
        characters = Grams(CHAR, *(self.ngrams or lengths), edges)
        both = [characters, words] if chinese else [words, Grams(SUBWORD, *(self.ngrams or (3, 4)))]
        grams = {"char": [characters], "word": [words], "both": both}[tokens]
        if self.lead:
            grams.append(
                replace(grams[0] if tokens == "word" else characters, edges=0, lead=self.lead)
            )
        chosen = WEIGHTINGS.index(self.weighting or weighting)
        made = tuple(grams), chosen, self.limits(most), self.segmenter
        return (
            UsefulFeatures(*made, self.useful_features)
            if self.useful_features
            else FeatureSet(*made)
        )


@dataclass(frozen=True)
class ReducibleSettings(NgramSettings):
    pca: int = setting(0, integer(0, 10_000), "Reduce to this many components first; 0 is off.")


def _usual_tokens(texts: Texts, chinese: bool, has_dictionary: bool) -> str:
    if chinese:
        return "both" if has_dictionary else "char"
    return "word" if texts.mean_length() > LONG_TEXT else "both"
