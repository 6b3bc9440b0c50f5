from collections import Counter


def count_profiles_by_owner(profiles):
    return Counter(item.owner for item in profiles)
