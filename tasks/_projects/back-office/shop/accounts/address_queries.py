def find_address(addresses, address_id):
    return next((item for item in addresses if item.id == address_id), None)


def archived_addresses(addresses):
    return [item for item in addresses if item.archived]
