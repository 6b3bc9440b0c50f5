from library import policy


def days_late(due, returned):
    return max(0, (returned - due).days)


def fine_cents(due, returned):
    return days_late(due, returned) * policy.FINE_CENTS_PER_DAY
