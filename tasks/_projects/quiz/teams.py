def fmt(name):
    return name.strip().title()


def initials(name):
    return "".join(word[0].upper() for word in name.split())
