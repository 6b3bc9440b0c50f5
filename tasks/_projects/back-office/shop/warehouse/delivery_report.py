from collections import Counter


def count_deliveries_by_reference(deliveries):
    return Counter(item.reference for item in deliveries)
