from collections import Counter


def count_docks_by_region(docks):
    return Counter(item.region for item in docks)
