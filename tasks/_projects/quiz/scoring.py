def percent(correct, asked):
    return correct * 100 / asked


def is_pass(score):
    return score >= 50
