FREE_FROM_CENTS = 5000
FLAT_RATE_CENTS = 495


def shipping_cost(order_cents):
    if order_cents > FREE_FROM_CENTS:
        return 0
    return FLAT_RATE_CENTS
