"""Stop lists. None is used unless asked for, and none may remove a negation."""

from collections.abc import Iterable

from fenlei.text.scripts import Scripts

_CHINESE = """
的 地 得 之 了 着 过 吗 呢 吧 啊 呀 啦 嘛 哦 么 是 在 于 从 向 把 被 给 对 以 为 由 和 与 及 或 并
而 且 也 又 都 就 还 则 即 等 其 该 此 这 那 个 些 所 我 你 您 他 她 它 我们 你们 他们 她们 它们
这个 那个 这些 那些 这样 那样 这里 那里 一个 一些 以及 或者 并且 而且 因为 所以 因此 于是 然后
如果 对于 关于 由于 通过 根据 其中 自己 已经
"""
_ENGLISH = """
a an the this that these those i me my we us our you your he him his she her it its they them
their am is are was were be been being have has had do does did and or so as of at by for from
in into on onto to with about than then there here also just
"""
BUILT_IN = (*_CHINESE.split(), *_ENGLISH.split())

# Published lists hold these, and 未见癌 (no cancer seen) would become 见癌 (cancer seen).
_CHINESE_NEGATIONS = frozenset("不没未无非否勿莫毋沒無")
_OTHER_NEGATIONS = "别 no not nor neither never none nothing nobody without cannot t - +"


def droppable(words: Iterable[str], scripts: Scripts = Scripts.FOLDED) -> frozenset[str]:
    """The normalised words of a stop list, less its negations and the + and - of test results."""
    spared = set(_OTHER_NEGATIONS.split())
    return frozenset(
        word
        for word in map(scripts.normalise, words)
        if word not in spared and _CHINESE_NEGATIONS.isdisjoint(word)
    )
