from hostel import rates
from hostel.stays import nights


def total(room, arrival, departure):
    return nights(arrival, departure) * rates.PER_NIGHT[room]


def deposit(amount):
    return amount * rates.DEPOSIT_PERCENT / 100
