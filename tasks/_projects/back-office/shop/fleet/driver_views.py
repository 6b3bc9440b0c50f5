def driver_heading(driver):
    return f"Driver {driver.id}: {driver.name}"


def drivers_by_reference(drivers):
    return sorted(drivers, key=lambda item: item.reference)
