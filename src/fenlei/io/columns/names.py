"""What people call their columns, in English and Chinese, and which row has those names."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from functools import lru_cache
from statistics import median

from fenlei.text.normalise import normalise

Grid = Sequence[Sequence[str]]

SAMPLE_ROWS = 300
_TITLE_ROWS = 30
_LONGEST_NAME = 40
_COLUMNS_COMPARED = 50
_is_figure = re.compile(r"[-+]?\d[\d.,:/\-eE+ T%]*").fullmatch
_is_identifier = re.compile(r"[A-Za-z]+[\d_][A-Za-z\d_]*|[a-z]+[A-Z][a-z]+").fullmatch
_has_sentence_marks = re.compile(r"[，。！？；,!?;]|\.$").search


def _words(words: str) -> frozenset[str]:
    return frozenset(words.split())


# The first set of each pair outranks the second.
TEXT_NAMES = (
    _words("text texts 文本"),
    _words(
        "content contents sentence sentences review reviews comment comments message body "
        "document doc question query utterance tweet title headline description abstract report "
        "reviewtext fulltext 内容 內容 正文 文本内容 句子 评论 評論 评论内容 评价 评价内容 标题 "
        "標題 问题 問題 描述 摘要 报告 報告 报告内容 短信 留言"
    ),
)
LABEL_NAMES = (
    _words("label labels 标签 標籤 標簽"),
    _words(
        "class classes category categories cat cats target y tag tags intent sentiment topic "
        "classname labelname 类别 類別 分类 分類 类目 类标 标注 標註 类别标签 分类标签 "
        "情感 意图 主题"
    ),
)
ALL_LABEL_NAMES = LABEL_NAMES[0] | LABEL_NAMES[1]
# Facts about a row, which are neither its text nor, unless the user says so, its label.
_DETAILS = _words(
    "id idx index no number uuid guid url file filename path date time split fold age sex gender "
    "annotator leadtime createdat updatedat updatedby "
    "name predicted confidence suggested corrected "
    "序号 编号 姓名 性别 年龄 日期 时间 住院号 病理号 门诊号 行号 预测类别 置信度 建议类别 更正"
)
_DETAIL_FORMS = re.compile(
    r"[\s_]id$|编号$|^(预测类别|置信度)|^(predicted|suggested|confidence)[\s_]"
    r"|^(predict(ed|ions?)|suggest(ed|ions?))\."
)
_TITLE = re.compile(r"(?<!job)title$|headline$|^heading$|标题$|標題$|^题目$")
_SUBJECT = re.compile(r"(subject|主题|主題|主旨|事由)$")
_COUNT = re.compile(r"(count|likes|votes|views|price|amount|数|數|金额|[数读览放击]量)$|^num")
_CLASS_HINT = re.compile(
    r"label|class|categor|type|intent|sentiment|polarity|类|類|标签|分型|分级|情感"
)
_ID = re.compile(r"(^|[\s_.])(id|uuid|input_hash)$|[^a-z]id$|编号|編號|单号|單號|流水号|^序号$")
_ANNOTATOR = re.compile(r"annotator|labell?er|worker|rater|coder|sessionid|标注[人员者]|审核[人员]")
_PAIR_MARK = re.compile(r"(\d|[ab一二]|pair|left|right)$")
_SHORT_FOR_TEXT = _words("q s t sen sent seq 句 问句 语句")
_BODY = re.compile(r"(text|content|body|description|abstract|内容|內容|正文|描述|详情|摘要)$")
# Written after the class was known, and so likely to give it away.
_REPLY = re.compile(r"reply|answer|response|resolution|答复|回复|答覆|回覆|处理|办理|办结|处置")
# Parts of names: too weak to pick a column, but a sign that a row is a header.
_HEADER_WORDS = re.compile(
    r"text|label|class|categor|content|message|comment|review|descr|note|type|name|code|title|"
    r"feedback|findings?|diagnosis|remarks?|summary|subject|complaint|response|反馈|留言|原话|"
    r"group|col(umn)?\b|\bid\b|文本|内容|內容|标签|标题|类|類|分型|分级|等级|所见|诊断|描述|结果|"
    r"结论|意见|备注|名称|编号|科室|部门|列"
)


@lru_cache(maxsize=2**16)
def name_key(name: str) -> str:
    """Equal for `Review Text`, `review_text ` and their full-width forms."""
    return re.sub(r"[\s_\-:]+", "", normalise(name))


def is_known(name: str) -> bool:
    key = name_key(name)
    return any(key in names for names in (*TEXT_NAMES, *LABEL_NAMES, _DETAILS))


def is_detail(name: str) -> bool:
    return name_key(_field(name)) in _DETAILS or bool(_DETAIL_FORMS.search(normalise(name)))


def is_title(name: str) -> bool:
    return bool(_TITLE.search(name_key(name))) and not is_reply(name)


def is_subject(name: str) -> bool:
    """A title or a class: only its cells can tell."""
    return bool(_SUBJECT.search(name_key(name))) and not is_reply(name)


def is_count(name: str) -> bool:
    return bool(_COUNT.search(name_key(name)))


def hints_at_classes(name: str) -> bool:
    return bool(_CLASS_HINT.search(name_key(name)))


def is_id(name: str) -> bool:
    return bool(_ID.search(normalise(name)) or name.endswith(("Id", "ID")))


def is_annotator(name: str) -> bool:
    return bool(_ANNOTATOR.search(name_key(name)))


def are_a_pair(one: str, other: str) -> bool:
    """Such as `query1` and `query2`, or `text_a` and `text_b`."""
    keys = {name_key(one), name_key(other)}
    stem, *others = {_PAIR_MARK.sub("", key) for key in keys}
    is_text = any(stem in names for names in (*TEXT_NAMES, _SHORT_FOR_TEXT)) or is_body(stem)
    return keys == {"premise", "hypothesis"} or (len(keys) == 2 and is_text and not others)


def is_body(name: str) -> bool:
    return bool(_BODY.search(name_key(name))) and not is_reply(name)


def is_reply(name: str) -> bool:
    return bool(_REPLY.search(name_key(name)))


def header_likeness(name: str) -> int:
    """2 for a short name that ends like a heading (`Customer message`), 1 for a hint of one."""
    words = normalise(name).replace("_", " ")
    found = list(_HEADER_WORDS.finditer(words))
    is_short = len(words.split()) <= 2 and (words.isascii() or len(words) <= 6)
    return bool(found) + bool(found and is_short and found[-1].end() == len(words))


def called(columns: Sequence[str], names: frozenset[str]) -> list[str]:
    """The columns with one of these names, `label (2)` included; or else such as `meta.label`."""
    keys = {name: name_key(re.sub(r" \(\d+\)$", "", name)) for name in columns}
    return [name for name, key in keys.items() if key in names] or [
        name for name, key in keys.items() if _field(key) in names and not is_detail(name)
    ]


def label_fields(columns: Sequence[str]) -> list[str]:
    """The fields that may name the class inside an object called `label` or the like."""
    fields = [name for name in columns if called([name.rpartition(".")[0]], ALL_LABEL_NAMES)]
    return [name for name in fields if _field(name) in ("name", "value", "名称")]


def _field(name: str) -> str:
    return name.rpartition(".")[2]


# Finding the header among a table's first rows, or finding that it has none.


def find_header(grid: Grid, wanted: Collection[str]) -> int | None:
    """The header's index among rows of stripped cells. `wanted` are names that the user gave."""
    named = find_named_header(grid, wanted)
    if named is not None:
        return named
    usual = _usual_width(grid)
    full = [index for index, row in enumerate(grid[:_TITLE_ROWS]) if _width(row) >= usual]
    # Below the first full row, only one that follows a blank row can start the table.
    starts = full[:1] + [index for index in full[1:] if index < 10 and not any(grid[index - 1])]
    return next((index for index in starts if _header_evidence(grid, index) >= 3), None)


def find_named_header(grid: Grid, wanted: Collection[str]) -> int | None:
    """The row that best matches the usual column names and the wanted ones."""
    keys = {name_key(name) for name in wanted if not name.isdecimal()}
    usual = _usual_width(grid)
    best, best_rank, full_rows = None, (0, 0), 0
    for index, row in enumerate(grid[:_TITLE_ROWS]):
        if not any(row) or (best is not None and row == grid[best]):
            continue
        hits = sum(
            weight
            for column, cell in enumerate(row)
            if 0 < len(cell) <= 200
            and (weight := 2 if name_key(cell) in keys else is_known(cell))
            and not _is_repeated(grid, index, column)
        )
        # One known word is not enough in a title, beside a sentence, or deep in the data.
        credible = hits > 1 or (
            hits == 1
            and full_rows < 3
            and _width(row) >= min(usual, 2)
            and _header_evidence(grid, index) >= (2 if full_rows else 0)
        )
        if credible and (hits, _width(row)) > best_rank:
            best, best_rank = index, (hits, _width(row))
        full_rows += _width(row) >= usual
        if usual == 1 and full_rows and not keys:
            break  # In a list of texts, a later line that says "text" is a text.
    return best


def is_figure(cell: str) -> bool:
    """A number, date or time."""
    return _is_figure(cell) is not None


def repeats(cells: Sequence[str]) -> bool:
    """Whether these look like labels: short, with few different values."""
    return len(cells) >= 3 and len(set(cells)) <= 0.7 * len(cells) and median(map(len, cells)) <= 60


def _header_evidence(grid: Grid, index: int) -> int:
    """How much a row differs from those below it, in the ways that a header does."""
    row = grid[index][:_COLUMNS_COMPARED]
    filled = [cell for cell in row if cell]
    if len(filled) > 1 and filled == [str(number) for number in range(len(filled))]:
        return 3  # What pandas writes for columns with no names.
    evidence = max(
        (header_likeness(cell) for cell in filled if len(cell) <= _LONGEST_NAME), default=0
    )
    for column, head in enumerate(row):
        below = [cells[column] for cells in grid[index + 1 :] if _cell(cells, column)]
        if not head or not below:
            continue
        if _is_repeated(grid, index, column):
            evidence -= 3
        elif is_figure(head) or len(head) > _LONGEST_NAME or _has_sentence_marks(head):
            evidence -= 2
        elif sum(map(is_figure, below)) >= 0.9 * len(below):
            evidence += 2
        elif repeats(below) and len(filled) > 1:
            evidence += 1
        else:
            lengths = [len(cell) for cell in below]
            evidence += len(head) < min(lengths) and len(head) * 2 <= median(lengths)
            evidence += bool(_is_identifier(head)) and not any(map(_is_identifier, below))
    return evidence


def _is_repeated(grid: Grid, index: int, column: int) -> bool:
    """Whether another row has this cell. A header repeated whole, by joining files, is not."""
    row = grid[index]
    return any(_cell(other, column) == row[column] and other != row for other in grid[index + 1 :])


def _cell(row: Sequence[str], column: int) -> str:
    return row[column] if column < len(row) else ""


def _width(row: Sequence[str]) -> int:
    return sum(map(bool, row))


def _usual_width(grid: Grid) -> int:
    widths = Counter(_width(row) for row in grid if any(row))
    return max(widths, key=lambda width: (widths[width], width), default=1)
