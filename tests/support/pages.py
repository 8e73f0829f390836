"""Reading pages as a person would: parsed, or in a real browser."""

import contextlib
import shutil
from html.parser import HTMLParser

MARKUP = "</textarea></pre><script>window.ran = 1</script><img src=x onerror='window.ran = 1'>"
"""What a model or a person might write, and what must stay text."""


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements, self._texts = [], []
        self.feed(html.decode() if isinstance(html, bytes) else str(html))
        self.text = " ".join(" ".join(self._texts).split())

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        if self.cdata_elem != "style":
            self._texts.append(data)

    def all(self, tag, css_class=None):
        found = (attrs for name, attrs in self.elements if name == tag)
        return [a for a in found if not css_class or css_class in (a.get("class") or "").split()]

    def is_inert(self):
        """Whether it has no image, no handler and no script but the site's own."""
        handlers = [name for _, attrs in self.elements for name in attrs if name.startswith("on")]
        scripts = [attrs for attrs in self.all("script") if attrs.get("src") != "/web/page.js"]
        return not (handlers or scripts or self.all("img"))


@contextlib.contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium")
    assert path, "these tests need `chromium` on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@contextlib.contextmanager
def tab(browser, home, **options):
    """A tab that fails the test if a page logs an error or asks for anything outside `home`."""
    faults = []

    def requested(request):
        if not request.url.startswith(home):
            faults.append(request.url)

    with browser.new_context(**options) as context:
        page = context.new_page()
        page.set_default_timeout(120_000)
        page.on("request", requested)
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        yield page
    assert not faults


PHONE = {"viewport": {"width": 375, "height": 700}, "color_scheme": "dark"}


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")
