def to_fahrenheit(celsius):
    return celsius * 9 / 5 - 32


def to_kmh(metres_per_second):
    return metres_per_second * 3.6
