from library.books import Book

HEADER = "title;author"


def to_row(book: Book):
    return f"{book.title};{book.author}"


def to_csv(books):
    return "\n".join([HEADER] + [to_row(book) for book in books])
