"""Topics against the corpora's own classes, matters planted among their texts, and memory."""

import random
import time
from pathlib import Path

import common
from sklearn.metrics import normalized_mutual_info_score

import fenlei
from fenlei.labelling.discovery import Corpus

ROWS, MONTH_ROWS, PLANTED, TRIALS = 5000, 2000, 8, 20
LEAST_NMI = {"thucnews": 0.59, "chip_ctc": 0.50, "banking77": 0.70}

# Model-written. Each planted message has the place, and its own choice of all the other parts.
CHINESE = {
    "places": ["翠湖名苑", "金桂家园", "望江豪庭", "枫林雅居", "星河湾三期", "东岸春天"],
    "troubles": [
        ["楼下餐馆油烟扰民", "烧烤店油烟直排", "饭店油烟太呛人", "临街门面油烟污染严重"],
        ["夜间施工噪音扰民", "工地半夜还在施工", "旁边工地噪音太大", "通宵施工吵得睡不着"],
        ["电梯经常故障", "电梯坏了没人修", "电梯又困人了", "电梯停运半个月"],
        ["已经停水三天", "经常停水", "高层水压低还停水", "停水不提前通知"],
    ],
    "openings": ["", "", "投诉", "反映", "我是住户，", "市民来电称"],
    "links": ["", "小区", "小区的", "5栋", "北门"],
    "endings": ["", "", "，请尽快处理", "，多次反映无果", "，老人孩子受不了", "，望有关部门核查"],
}
ENGLISH = {
    "places": ["Maple Court", "Harbour View", "Kingsley Road", "Elm Park", "Rosewood Plaza"],
    "troubles": [
        [
            " has restaurant fumes",
            " smells of fumes",
            " grill fumes again",
            " kitchen fumes at night",
        ],
        [" lift is broken", " lift broke down again", " has no working lift", " lift got stuck"],
        [" has building noise", " noise from the site", " drilling noise", " noise all night"],
    ],
    "openings": ["", "", "Complaint: ", "I live here and ", "Caller says ", "Once more, "],
    "links": ["", " estate", " block 5", " north side"],
    "endings": ["", "", ", please act", ", nobody came", ", we cannot sleep", ", send someone"],
}


def sample(corpora: Path, name: str, part: str, rows: int, seed: int = 0) -> fenlei.Dataset:
    data = fenlei.read(corpora / name / f"{part}.jsonl.gz")
    return data.take(random.Random(seed).sample(range(len(data)), min(rows, len(data))))


def topics(corpora: Path, part: str, vectors: str, targets: common.Targets) -> None:
    common.header("corpus", "vectors", "topics", "NMI", "CPU seconds")
    for name, least in LEAST_NMI.items():
        data = sample(corpora, name, part, ROWS)
        own, classes = "auto" if name == "banking77" else vectors, len(set(data.labels))
        for source, count in ((own, classes), (own, None), ("off", classes)):
            started = time.process_time()
            found = fenlei.discover(data.texts, count, {"vectors": source}).topics
            seconds = time.process_time() - started
            numbers = {row: at for at, topic in enumerate(found) for row in topic.rows}
            nmi = normalized_mutual_info_score(data.labels, [numbers[at] for at in sorted(numbers)])
            shown = len(found) if count else f"{len(found)}, chosen"
            common.row(
                name, "no" if source == "off" else "yes", shown, f"{nmi:.3f}", f"{seconds:.1f}"
            )
            if count and source != "off":
                targets.at_least(f"{name}: NMI", nmi, least, "{:.3f}")


def matter(parts: dict, rng: random.Random) -> list[str]:
    place, troubles = rng.choice(parts["places"]), rng.choice(parts["troubles"])
    choices = parts["openings"], [place], parts["links"], troubles, parts["endings"]
    return ["".join(map(rng.choice, choices)) for _ in range(PLANTED)]


def matters(corpora: Path, part: str, vectors: str, targets: common.Targets) -> None:
    """It is found if one of the first five has at least six of its messages, and few others."""
    for name in LEAST_NMI:
        pool, rng, found = sample(corpora, name, part, 10_000).texts, random.Random(0), 0
        for _ in range(TRIALS):
            planted = matter(ENGLISH if name == "banking77" else CHINESE, rng)
            first = Corpus(planted + rng.sample(pool, MONTH_ROWS - PLANTED)).recurring(5)
            counts = [(sum(row < PLANTED for row in each.rows), each.size) for each in first]
            found += any(own >= 6 and own >= 0.75 * size for own, size in counts)
        targets.at_least(f"{name}: a planted matter in the first five", found / TRIALS, 0.9)


def memory(corpora: Path, part: str, vectors: str, targets: common.Targets) -> None:
    megabytes, seconds = common.in_new_process(_hundred_thousand, corpora, vectors)
    targets.at_most(f"100,000 texts ({seconds:.0f} CPU seconds): MB", megabytes, 2000, "{:.0f}")


def _hundred_thousand(corpora: Path, vectors: str) -> tuple[float, float]:
    texts = sample(corpora, "thucnews", "train", 100_000).texts
    fenlei.discover(texts, settings={"vectors": vectors})
    return common.peak_megabytes(), time.process_time()


def main() -> None:
    parser = common.parser(__doc__)
    parts = {each.__name__: each for each in (topics, matters, memory)}
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--vectors", default="auto", help="the Chinese word vectors")
    parser.add_argument("--part", default="test", help="train, for choosing defaults")
    given, targets = parser.parse_args(), common.Targets()
    for name in given.only:
        parts[name](given.corpora, given.part, given.vectors, targets)
    targets.finish()


if __name__ == "__main__":
    main()
