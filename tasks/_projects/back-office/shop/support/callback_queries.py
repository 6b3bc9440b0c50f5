def find_callback(callbacks, callback_id):
    return next((item for item in callbacks if item.id == callback_id), None)


def approved_callbacks(callbacks):
    return [item for item in callbacks if item.approved]
