"""The built site, opened from file:// as a reader would."""

import os
from pathlib import Path
from urllib.parse import unquote, urlsplit

from playwright.sync_api import expect

ROOT = Path(__file__).resolve().parents[2]
SITE = (ROOT / os.environ.get("B200SIM_BUILD", "build") / "site").resolve()

LOOK = """() => ({
  links: [...document.querySelectorAll('a[href], iframe')].map(element => element.href ?? element.src),
  blank: [...document.images].filter(image => !image.naturalWidth).map(image => image.src),
  spills: document.documentElement.scrollWidth > innerWidth,
  latex: [...document.querySelectorAll('math')].map(math => math.textContent).filter(text => text.includes('\\\\')),
  next: document.querySelector('a.next-page')?.href,
  previous: document.querySelector('a.prev-page')?.href,
})"""


def test_next_leads_through_every_page_and_each_is_whole(tab):
    visited, links = [], set()
    address = (SITE / "index.html").as_uri()
    while address:
        tab.goto(address)
        seen = tab.evaluate(LOOK)
        assert (seen["blank"], seen["spills"], seen["latex"]) == ([], False, []), address
        assert seen["previous"] == (visited[-1] if visited else None)
        visited.append(address)
        links |= {urlsplit(link) for link in seen["links"] if link.startswith("file:")}
        address = seen["next"]

    pages = {(SITE / page.relative_to(ROOT)).with_suffix(".html").as_uri() for page in (ROOT / "docs").rglob("*.md")}
    assert set(visited[1:]) == pages
    for link in links:
        target = Path(unquote(link.path))
        assert target.is_file(), link.geturl()
        if link.fragment and target.name != "explorer.html":
            assert f'id="{unquote(link.fragment)}"' in target.read_text(), link.geturl()


def test_formulas_are_typeset_and_the_explorer_works_in_place(tab):
    tab.goto((SITE / "docs/guide/01-baseline.html").as_uri())
    expect(tab.locator("math mfrac msqrt").first).to_be_visible()
    tab.locator("iframe").scroll_into_view_if_needed()
    explorer = tab.frame_locator("iframe")
    explorer.locator("#tmem-warp").fill("6")
    expect(explorer.locator("#tmem-reach")).to_contain_text("lanes 64 to 95")


def test_search_leads_to_the_chapter(tab):
    tab.goto((SITE / "index.html").as_uri())
    tab.get_by_placeholder("Search").fill("cubic")
    tab.keyboard.press("Enter")
    tab.locator("ul.search a[href*='09-software-exp2']").first.click()
    expect(tab.locator("h1")).to_contain_text("Software exp2")
