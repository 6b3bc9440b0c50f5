def find_exchange(exchanges, exchange_id):
    return next((item for item in exchanges if item.id == exchange_id), None)


def approved_exchanges(exchanges):
    return [item for item in exchanges if item.approved]
