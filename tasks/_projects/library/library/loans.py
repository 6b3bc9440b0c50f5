from datetime import timedelta

from library import policy


def due_date(start, member_kind):
    return start + timedelta(days=policy.LOAN_DAYS[member_kind])


def may_borrow(open_loans):
    return open_loans < policy.MAX_LOANS
