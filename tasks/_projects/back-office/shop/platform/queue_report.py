from collections import Counter


def count_queues_by_priority(queues):
    return Counter(item.priority for item in queues)
