from collections import Counter


def count_journals_by_reference(journals):
    return Counter(item.reference for item in journals)
