from collections import Counter


def count_rebates_by_region(rebates):
    return Counter(item.region for item in rebates)
