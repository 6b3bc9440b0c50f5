from collections import Counter


def count_baskets_by_revision(baskets):
    return Counter(item.revision for item in baskets)
