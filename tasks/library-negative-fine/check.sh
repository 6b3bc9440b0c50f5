#!/bin/sh
set -eu
# Bytecode cached in the same second as an edit can be stale.
find . -name __pycache__ -prune -exec rm -rf {} +
python3 -B - <<'EOF'
from datetime import date
from library import catalogue, export, fines, loans, receipts
from library.books import Book
books = [Book("The Salt Road", "Ines Varga", 1998), Book("Night Ferry", "Tom Okafor", 2011)]
due = date(2024, 3, 10)
assert catalogue.search(books, "salt") == catalogue.search(books, "SALT") == catalogue.search(books, "Salt") == books[:1]
assert catalogue.search(books, "zebra") == [] and catalogue.newest_first(books) == books[::-1]
assert loans.due_date(due, "child") == date(2024, 3, 24)
assert [loans.may_borrow(count) for count in (0, 4, 5, 6)] == [True, True, False, False]
assert [fines.fine_cents(due, date(2024, 3, day)) for day in (2, 9, 10, 13)] == [0, 0, 0, 60]
assert receipts.return_receipt(books[1], due, date(2024, 3, 15)) == "Night Ferry: $1.00"
assert export.to_csv(books[1:]) == "title;author\nNight Ferry;Tom Okafor"
EOF
