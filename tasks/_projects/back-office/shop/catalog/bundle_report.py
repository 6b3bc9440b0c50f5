from collections import Counter


def count_bundles_by_owner(bundles):
    return Counter(item.owner for item in bundles)
