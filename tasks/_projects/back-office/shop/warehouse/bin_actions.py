from dataclasses import replace


def mark_bin_closed(bin):
    return replace(bin, closed=True)


def rename_bin(bin, name):
    return replace(bin, name=name.strip())
