from collections import Counter


def count_shipments_by_priority(shipments):
    return Counter(item.priority for item in shipments)
