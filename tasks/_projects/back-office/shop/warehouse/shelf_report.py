from collections import Counter


def count_shelves_by_owner(shelves):
    return Counter(item.owner for item in shelves)
