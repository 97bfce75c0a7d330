import pytest

from fenlei import FenleiError
from fenlei.data.policy import Rule
from fenlei.reading.instructions import Instructions

RULE = Rule("退款", "发票", "退货退款")


def rules(source):
    return [each.rule for each in Instructions.read(rules=source).rules]


def test_other_words_for_unless(reported):
    assert rules(reported / "rules-unless.csv") == [RULE]
    assert rules([{"Contains": "退款", "except": "发票", "class": "退货退款"}]) == [RULE]


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_remarks_and_empty_columns_change_nothing(save, encoding):
    content = "序号,包含,不包含,类别,备注,\n1,退款,发票,退货退款,财务要求,\n"
    assert rules(save("rules.csv", content, encoding)) == [RULE]


@pytest.mark.parametrize("name", ["并且包含", "排除", ""])
def test_no_column_is_dropped(save, name):
    row = {"包含": "退款", "不包含": "发票", "类别": "退货退款", name: "急"}
    for source in (save("rules.csv", [list(row), list(row.values())]), [row]):
        with pytest.raises(FenleiError, match=f"once each.*{name}"):
            rules(source)
