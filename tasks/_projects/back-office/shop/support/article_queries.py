def find_article(articles, article_id):
    return next((item for item in articles if item.id == article_id), None)


def archived_articles(articles):
    return [item for item in articles if item.archived]
