"""Reading a shop's report in tests."""

import re
from html import unescape

from regulars.pipeline.builds import BuildFindings
from regulars.report.shop import build_pages


def page_of(shop, title):
    return next(page for page in build_pages(BuildFindings.load(shop.build), shop.folder.path) if page.title == title)


def commands_in(report):
    return [unescape(text) for text in re.findall(r"<pre><code>(.*?)</code>", report.read_text(encoding="utf-8"), re.S)]


def words_by_page(report):
    """Each page's text, which includes the numbers of its charts."""
    sections = re.findall(r'<section id="(.*?)">(.*?)</section>', report.read_text(encoding="utf-8"), re.S)
    return {name: unescape(re.sub(r"<[^>]*>", " ", html)).split() for name, html in sections}
