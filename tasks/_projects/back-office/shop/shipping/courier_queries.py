def find_courier(couriers, courier_id):
    return next((item for item in couriers if item.id == courier_id), None)


def flagged_couriers(couriers):
    return [item for item in couriers if item.flagged]
