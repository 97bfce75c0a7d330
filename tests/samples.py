"""Small seeded data for tests. Every text is made up here."""

import io
import random
from pathlib import Path

from openpyxl import Workbook

from fenlei import Dataset
from fenlei.data.examples import Examples

ROOT = Path(__file__).parent.parent
TICKETS = ROOT / "examples" / "tickets.csv"

TOPICS = {
    "体育": ["足球", "比赛", "冠军", "球队", "教练", "进球", "联赛", "跑步"],
    "美食": ["火锅", "面条", "好吃", "餐厅", "厨师", "甜点", "米饭", "饺子"],
    "财经": ["股票", "银行", "利率", "基金", "投资", "上涨", "债券", "货币"],
}
FILLER = [
    "今天",
    "我们",
    "听说",
    "这个",
    "已经",
    "大家",
    "可能",
    "非常",
    "消息",
    "最近",
    "还有",
    "一起",
]
FUMES = [
    "魅力之城小区楼下餐馆油烟扰民",
    "魅力之城一楼门面油烟直排，窗户都不敢开",
    "投诉魅力之城烧烤店油烟",
    "魅力之城小区临街饭店油烟太呛人",
    "请整治魅力之城的夜宵摊油烟",
    "魅力之城小区油烟污染何时解决",
    "万科魅力之城底商油烟熏得睡不着",
    "魅力之城商铺没有烟道，油烟乱排",
    "再次反映魅力之城小区油烟问题",
    "魅力之城5栋楼下油烟和噪音很大",
]


def separable(rows=90, seed=0, topics=TOPICS):
    """Texts of topic words and filler, and their topics, which take turns."""
    rng = random.Random(seed)
    names = list(topics)
    labels = [names[row % len(names)] for row in range(rows)]
    return [_sentence(rng, [topics[label]]) for label in labels], labels


def multilabel(rows=150, seed=0):
    rng = random.Random(seed)
    labels = [sorted(rng.sample(list(TOPICS), rng.choice([1, 2]))) for _ in range(rows)]
    return [_sentence(rng, [TOPICS[label] for label in row]) for row in labels], labels


def noisy(rows=600, seed=0, wrong=0.1):
    """Like `separable`, but this share of the texts is filler alone and cannot be told apart."""
    rng = random.Random(seed)
    texts, labels = separable(rows, seed)
    return [_sentence(rng, [FILLER]) if rng.random() < wrong else text for text in texts], labels


def unrelated(rows, seed=0):
    """Texts of random words, which share words but no meaning."""
    rng = random.Random(seed)
    words = FILLER + [word for topic in TOPICS.values() for word in topic]
    return ["".join(rng.sample(words, 10)) for _ in range(rows)]


def examples(texts, labels, groups=None):
    return Examples.of(Dataset(texts, labels, groups=groups))


def _sentence(rng, topics):
    words = rng.sample(FILLER, 3) + [word for topic in topics for word in rng.sample(topic, 4)]
    rng.shuffle(words)
    return "".join(words)


def workbook(sheets):
    """The bytes of an xlsx file, from each sheet's title and rows."""
    book, file = Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()
