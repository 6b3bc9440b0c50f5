def search(books, text):
    """Return the books whose title contains the text."""
    return [book for book in books if text.lower() in book.title.lower()]


def newest_first(books):
    return sorted(books, key=lambda book: book.year, reverse=True)
