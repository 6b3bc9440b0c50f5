ABANDONED_AFTER_DAYS = 17
BATCH_SIZE = 250


def is_abandoned(days_idle):
    """Whether a basket has been left alone for long enough to be deleted."""
    return days_idle >= ABANDONED_AFTER_DAYS
