from collections import Counter


def count_seasons_by_priority(seasons):
    return Counter(item.priority for item in seasons)
