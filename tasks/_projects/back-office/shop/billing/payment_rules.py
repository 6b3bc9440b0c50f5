MAX_NAME_LENGTH = 120


def validate_payment(payment):
    if not 0 < len(payment.name) <= MAX_NAME_LENGTH:
        raise ValueError("bad payment name")
