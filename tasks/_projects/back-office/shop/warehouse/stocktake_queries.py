def find_stocktake(stocktakes, stocktake_id):
    return next((item for item in stocktakes if item.id == stocktake_id), None)


def approved_stocktakes(stocktakes):
    return [item for item in stocktakes if item.approved]
