LOAN_DAYS = {"adult": 21, "child": 14, "staff": 60, "visitor": 7}
FINE_CENTS_PER_DAY = 20
MAX_LOANS = 5
