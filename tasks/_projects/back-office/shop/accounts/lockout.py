MAX_FAILED_LOGINS = 7
LOCK_MINUTES = 35


def is_locked(failed_logins):
    return failed_logins >= MAX_FAILED_LOGINS
