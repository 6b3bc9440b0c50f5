def quote_heading(quote):
    return f"Quote {quote.id}: {quote.name}"


def quotes_by_owner(quotes):
    return sorted(quotes, key=lambda item: item.owner)
