from collections import Counter


def count_agents_by_revision(agents):
    return Counter(item.revision for item in agents)
