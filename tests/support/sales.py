"""A large sales table, as a Chinese spreadsheet program saves it."""

import random
from collections import Counter

REGIONS = ["华东", "华南", "华北", "西南", "东北"]
PRODUCTS = ["向量数据库", "对象存储", "消息队列", "负载均衡", "容器服务"]


def sales(size):
    """About `size` bytes of GBK, and each region's total in cents."""
    chance, cents = random.Random(size), Counter()
    table = bytearray("订单号,日期,地区,产品,数量,金额\r\n".encode("gbk"))
    while len(table) < size:
        region, amount = chance.choice(REGIONS), chance.randrange(1, 10**7)
        cents[region] += amount
        day = f"2026/{amount % 12 + 1}/{amount % 28 + 1}"
        row = f"SO{len(table):09},{day},{region},{PRODUCTS[amount % 5]},{amount % 97},{amount // 100}.{amount % 100:02}"
        table += f"{row}\r\n".encode("gbk")
    return bytes(table), cents
