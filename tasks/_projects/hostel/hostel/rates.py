PER_NIGHT = {"dorm": 18, "single": 40, "double": 55}
BREAKFAST = 6
DEPOSIT_PERCENT = 25
