from library.fines import fine_cents


def money(cents):
    return f"${cents // 100}.{cents % 100:02}"


def return_receipt(book, due, returned):
    return f"{book.title}: {money(fine_cents(due, returned))}"
