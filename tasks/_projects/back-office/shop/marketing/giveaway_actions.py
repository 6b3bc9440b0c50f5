from dataclasses import replace


def mark_giveaway_flagged(giveaway):
    return replace(giveaway, flagged=True)


def rename_giveaway(giveaway, name):
    return replace(giveaway, name=name.strip())
