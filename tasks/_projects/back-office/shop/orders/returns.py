RETURN_DAYS = 28
FAULTY_RETURN_DAYS = 365


def may_return(days_since_delivery, faulty):
    return days_since_delivery <= (FAULTY_RETURN_DAYS if faulty else RETURN_DAYS)
