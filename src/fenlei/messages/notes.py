"""Things worth knowing about a run, in English and Chinese."""

from collections.abc import Sequence
from typing import Any

_WORDING = {
    "plain": ("{text}", "{text}"),
    "copies": (
        "{rows:,} of the rows are copies of another row. Copies stay on one side of every split.",
        "有 {rows:,} 行与其他行重复。划分数据时，重复的行总在同一侧。",
    ),
    "near_copies": (
        "{texts:,} of the texts are near copies of another, and stay with it in every split.",
        "有 {texts:,} 条文本与其他文本几乎相同，划分数据时总与之同侧。",
    ),
    "templates": (
        "Nearly all texts are near copies of a few templates, which no split can keep apart. "
        "The score holds only for more texts from those templates.",
        "几乎所有文本都出自少数几个模板，无法在划分时分开。得分只适用于同样模板的文本。",
    ),
    "conflicts": (
        "Copies of {texts:,} of the texts have conflicting labels (rows {rows}). "
        "`fenlei audit` lists them.",
        "有 {texts:,} 条文本重复出现但标签不一致（第 {rows} 行）。可用 `fenlei audit` 列出。",
    ),
    "small_classes": (
        "Too small to score, with fewer than {fewest} different texts: {classes}. "
        "They stay in the model.",
        "以下类别的不同文本少于 {fewest} 条，无法可靠评分：{classes}。模型仍保留这些类别。",
    ),
    "rough": (
        "Only {texts:,} different texts were scored, so the score is rough: go by its interval.",
        "参与评分的不同文本只有 {texts:,} 条，得分很粗略，请以区间为准。",
    ),
    "no_better": (
        "The model is no better than the baseline of always answering {label}: "
        "the baseline's score is not below the model's interval.",
        "模型并不比总是回答“{label}”的基线更好：基线得分不低于模型的区间下限。",
    ),
    "uncalibrated": (
        "Confidence is uncalibrated: calibrating takes at least {fewest} different texts, and is "
        "skipped with calibrate=false.",
        "置信度未经校准：校准至少需要 {fewest} 条不同的文本，设置 calibrate=false 时也会跳过。",
    ),
    "no_promise": (
        "An accuracy of {target:.1%} cannot be promised, so every row is flagged for review. "
        "The most that the held-out rows support is {most:.1%}.",
        "无法保证 {target:.1%} 的准确率，因此每一行都需复核。留出数据最多能支持 {most:.1%}。",
    ),
    "no_evidence": (
        "The model was fitted with no held-out rows, so no accuracy can be promised and every row "
        "is flagged for review.",
        "训练时没有留出数据，无法保证任何准确率，因此每一行都需复核。",
    ),
    "holds_rows": (
        "This model holds the features of every training row. Share its file only with those who "
        "may read the texts.",
        "此模型保存了每一条训练文本的特征。请只把模型文件交给有权阅读这些文本的人。",
    ),
    "rare_features": (
        "With min_df=1 the model keeps features found in only one text, which can reveal "
        "that text.",
        "min_df=1 时，模型会保留只在一条文本中出现的特征，可能泄露该文本。",
    ),
    "negations_kept": (
        "{words:,} of the stop list's words negate or give a sign, and are not dropped.",
        "停用词表中有 {words:,} 个词表示否定或正负，未被去除。",
    ),
    "test_copies": (
        "{copies:,} of the {rows:,} test rows are copies of training rows.",
        "{rows:,} 行测试数据中，有 {copies:,} 行与训练数据重复。",
    ),
    "unseen_labels": (
        "Rows with a label that the model never saw count as errors: {classes}.",
        "带有模型未见过的标签的行按错误计：{classes}。",
    ),
    "checked_only": (
        "Estimated from the {rows:,} checked rows, each standing for the unchecked ones like it.",
        "根据已核对的 {rows:,} 行估计，每一行代表与其同类的未核对行。",
    ),
    "mix_moved": (
        "The mix of classes has moved from training, most of all {label}: {now:.1%} of these rows "
        "against {then:.1%}. The promised accuracy may not hold; check the spot_check rows.",
        "类别比例与训练时不同，变化最大的是“{label}”：本批 {now:.1%}，训练时 {then:.1%}。"
        "承诺的准确率可能不再成立，请核对 spot_check 行。",
    ),
    "review_moved": (
        "The review rate has moved: {now:.1%} of these rows against {then:.1%} in training. "
        "The promised accuracy may not hold; check the spot_check rows.",
        "需复核的比例有变：本批 {now:.1%}，训练时 {then:.1%}。"
        "承诺的准确率可能不再成立，请核对 spot_check 行。",
    ),
}


class Note:
    def __init__(self, kind: str, **values: Any) -> None:
        self.kind, self.values = kind, values

    def text(self, language: str = "en") -> str:
        return _WORDING[self.kind][language == "zh"].format(**self.values)

    def __str__(self) -> str:
        return self.text()

    def __repr__(self) -> str:
        return repr(self.text())


def some(items: Sequence[Any], most: int = 10, between: str = ", ") -> str:
    """The first few items, and how many more there are."""
    more = f" … (+{len(items) - most:,})" if len(items) > most else ""
    return between.join(map(str, items[:most])) + more
