"""An analyst's whole job on a default install: from a messy export to a workbook, a memo and slides."""

import random
from collections import Counter
from io import BytesIO

import openpyxl
import pytest

from tests.support.model import call, finish, write

WORDS = {
    "en": {
        "request": "From sales.csv, make sales.xlsx, memo.docx, memo.pdf and deck.pptx",
        "columns": ["Date", "Region", "Product", "Units", "Amount"],
        "regions": ["North", "South", "East", "West"],
        "products": ["Heat pump", "Boiler", "Thermostat"],
        "marks": ["Sales export 2025", "{} Total", "Grand Total", "Printed by the ERP system", "$", "utf-8"],
        "sheets": ["Summary", "By month", "Orders", "Share", "Month", "Sales by region", "Sales by month"],
        "memo": """# Sales in 2025

**To:** The board<br>**From:** Sales analysis<br>**Date:** 15 January 2026

## Summary

Sales came to **${total}** from {count} orders.[^1] {best} was the largest region, but none is far behind.

## By region

{table}

![Sales by month, in US dollars](months.png)

## What the figures show

- **Demand is even through the year.** The differences between months are small, and follow no season.
- **Heat pumps bring most of the revenue.**
  - They are about a third of the orders.
  - Their price is the highest of the three products.
- **Thermostats add little by themselves,** but lead to later orders.

## Recommendations

1. Keep the four regional teams as they are.
2. Offer a thermostat with each heat pump, and measure the effect after one quarter.
3. Ask for an export without subtotals, so that the figures can be checked more quickly.

> The workbook has every order, and its summary is calculated from them.

[^1]: The export's own subtotals and grand total were left out, so that no order counts twice.
""",
        "deck": """# Sales in 2025
A review for the board

## Sales came to ${total}
- {count} orders in four regions[^1]
- {best} was the largest region
- Demand is even through the year

Notes: Begin with the total.

## No region is far behind
{table}

## The months differ little
- No season stands out
- Stock can stay level

![](months.png)

## Three recommendations
1. Keep the four regional teams
2. Offer a thermostat with each heat pump
   - Measure the effect after one quarter
3. Ask for an export without subtotals

[^1]: Source: sales.csv, without its subtotals.
""",
    },
    "zh": {
        "request": "根据 sales.csv 制作 sales.xlsx、memo.docx、memo.pdf 和 deck.pptx",
        "columns": ["日期", "地区", "产品", "数量", "金额"],
        "regions": ["华北", "华南", "华东", "西南"],
        "products": ["热泵", "锅炉", "温控器"],
        "marks": ["2025年销售明细", "{}小计", "合计", "制表：财务部", "￥", "gbk"],
        "sheets": ["汇总", "按月", "订单", "占比", "月份", "各地区销售额", "各月销售额"],
        "memo": """# 2025年销售情况

**收件人：**董事会<br>**发件人：**销售分析组<br>**日期：**2026年1月15日

## 摘要

全年 {count} 笔订单，销售额共 **{total} 元**。[^1]{best}最高，但各地区差距不大，业务不依赖任何一个地区。

## 各地区情况

{table}

![各月销售额（元）](months.png)

## 主要发现

- **全年需求平稳。**各月差别很小，没有明显的淡旺季。
- **热泵贡献了大部分收入。**
  - 约占订单的三分之一。
  - 单价在三种产品中最高。
- **温控器本身收入不多，**但能带来后续订单。

## 建议

1. 保持四个地区团队不变。
2. 销售热泵时搭配温控器，一个季度后评估效果。
3. 今后导出明细时不带小计，以便核对。

> 工作簿包含全部订单，汇总表由订单计算得出。

[^1]: 已剔除导出文件中的小计和合计行，以免重复计算。
""",
        "deck": """# 2025年销售情况
董事会汇报

## 全年销售额 {total} 元
- 四个地区共 {count} 笔订单[^1]
- {best}最高
- 全年需求平稳

演讲者备注：先讲总额。

## 各地区差距不大
{table}

## 各月差别很小
- 没有明显的淡旺季
- 库存可以保持稳定

![](months.png)

## 三点建议
1. 保持四个地区团队不变
2. 销售热泵时搭配温控器
   - 一个季度后评估效果
3. 导出明细时不带小计

[^1]: 来源：sales.csv，不含小计行。
""",
    },
}


def messy_export(words, count):
    """With a title, a header on each page, subtotals, a footer, and two spellings of dates. Also gives its sums."""
    (title, subtotal, total, footer, unit, encoding), chance = words["marks"], random.Random(1)
    lines, sums = [title, ""], Counter()
    for region in words["regions"]:
        lines.append(";".join(words["columns"]))
        for order in range(count // len(words["regions"])):
            product, units = chance.randrange(3), chance.randint(1, 5)
            sums[region] += (amount := units * [4200, 1800, 150][product])
            day = "2025{0}{1}{0}{2}".format("-/"[order % 2], chance.randint(1, 12), chance.randint(1, 28))
            lines.append(f"{day}; {region} ;{words['products'][product]};{units};{unit}{amount:,}.00")
        lines += [f";{subtotal.format(region)};;;{unit}{sums[region]:,}.00", ""]
    return "\r\n".join([*lines, f"{total};;;;{unit}{sums.total():,}.00", "", footer]).encode(encoding), sums


@pytest.mark.system
@pytest.mark.parametrize(("language", "count"), [("en", 200), ("zh", 5000)])
def test_a_messy_export_becomes_a_workbook_a_memo_and_slides(office, model, chinese_font, language, count):
    words = WORDS[language]
    day, region, _product, units, amount = words["columns"]
    summary, monthly, orders, share, month, by_region, by_month = words["sheets"]
    export, sums = messy_export(words, count)
    office.upload("sales.csv", export)
    months = {
        "source": "sales.csv",
        "sql": f"SELECT substr({day}, 1, 7) AS {month}, sum({amount}) AS {amount} FROM t GROUP BY 1",
    }
    sheets = [
        {
            "name": summary,
            "csv": "\n".join([region, *words["regions"]]),
            "columns": [
                {"name": units, "formula": f"=SUMIF({orders}!B:B,A2,{orders}!D:D)", "format": "#,##0", "total": True},
                {"name": amount, "formula": f"=SUMIF({orders}!B:B,A2,{orders}!E:E)", "format": "#,##0", "total": True},
                {"name": share, "formula": "=C2/SUM($C$2:$C$5)", "format": "0.0%", "total": True},
            ],
            "charts": [{"title": by_region, "columns": [region, amount]}],
        },
        {
            "name": monthly,
            **months,
            "columns": [{"name": amount, "total": True}],
            "charts": [{"kind": "line", "title": by_month, "columns": [month, amount]}],
        },
        {"name": orders, "source": "sales.csv", "sql": "SELECT * FROM t ORDER BY 1"},
    ]
    rows = [f"| {name} | {value:,} | {value / sums.total():.1%} |" for name, value in sums.most_common()]
    table = "\n".join([f"| {region} | {amount} | {share} |", "|---|---|---|", *rows])
    facts = {"count": f"{count:,}", "total": f"{sums.total():,}", "best": sums.most_common(1)[0][0], "table": table}
    texts = {"memo.docx": "memo", "memo.pdf": "memo", "deck.pptx": "deck"}
    model.will(
        "Lead",
        call("write_workbook", path="sales.xlsx", sheets=sheets),
        call("write_chart", path="months.png", title=by_month, **months),
        [write(path, words[name].format(**facts)) for path, name in texts.items()],
        write("build.py", "save('months.png')"),
        finish(),
    )
    office.deliver(words["request"])
    goal, results = office.outcome(), model.results("Lead")
    assert [one for one in results if not one["ok"]] == []
    assert (goal["status"], results[3]["pages"], results[4]["slides"]) == ("completed", 2, 5)
    assert [file["path"] for file in goal["artifacts"]] == [
        "deck.pptx",
        "memo.docx",
        "memo.pdf",
        "months.png",
        "sales.xlsx",
    ]
    assert any("sales.csv" in note and words["marks"][1].format(words["regions"][0]) in note for note in goal["notes"])
    delivered = {file["path"]: office.bytes_of(file) for file in goal["artifacts"]}
    book = openpyxl.load_workbook(BytesIO(delivered["sales.xlsx"]), data_only=True)
    assert (book[summary]["C6"].value, book[monthly]["B14"].value, book[orders].max_row) == (
        sums.total(),
        sums.total(),
        count + 1,
    )
