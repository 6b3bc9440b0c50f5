from collections import Counter


def count_orders_by_owner(orders):
    return Counter(item.owner for item in orders)
