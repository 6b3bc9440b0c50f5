from collections import Counter


def count_reminders_by_revision(reminders):
    return Counter(item.revision for item in reminders)
