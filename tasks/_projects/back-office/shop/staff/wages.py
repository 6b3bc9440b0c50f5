WEEKLY_HOURS = 40
OVERTIME_FACTOR = 1.5


def overtime_hours(hours):
    return max(0, hours - WEEKLY_HOURS)


def weekly_pay(hours, rate):
    extra = overtime_hours(hours)
    return (hours - extra) * rate + extra * rate * OVERTIME_FACTOR
