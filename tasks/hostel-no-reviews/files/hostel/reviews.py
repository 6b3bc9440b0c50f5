def average_rating(ratings):
    return round(sum(ratings) / len(ratings), 1)


def five_star_count(ratings):
    return ratings.count(5)
