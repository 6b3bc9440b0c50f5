from collections import Counter


def count_accruals_by_reference(accruals):
    return Counter(item.reference for item in accruals)
