from collections import Counter


def count_trainings_by_region(trainings):
    return Counter(item.region for item in trainings)
