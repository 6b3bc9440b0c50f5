def search(books, text):
    """Return the books whose title contains the text."""
    return [book for book in books if text in book.title]


def newest_first(books):
    return sorted(books, key=lambda book: book.year, reverse=True)
