"""Lays out the repository's Markdown for Sphinx: pages.py FOLDER.

The Markdown is written to be read in the repository, so it has no table of contents and links straight to source
files. This adds the contents, and makes a page of each file or folder that is linked to.
"""

import html
import os
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

from pygments.lexers import find_lexer_class_for_filename  # type: ignore[import-untyped]

# Code comes first, so that what looks like a link inside it is left alone.
CODE_OR_LINK = re.compile(
    r"^ *(?P<fence>`{3,}).*?^ *(?P=fence)|`[^`]+`"
    r"|(?P<image>!?)\[(?P<text>(?:`[^`]*`|[^\[\]`])*)\]\((?P<path>[^()\s#:]+)(?P<anchor>#[^()\s]*)?\)",
    re.MULTILINE | re.DOTALL,
)
HOME = Path("README.md")
COURSE = Path("docs/guide")


def staged_name(path: Path) -> Path:
    if path == HOME:
        return Path("index.md")
    return path if path.suffix == ".md" else path.with_name(path.name + ".md")


def stands_alone(link: re.Match[str]) -> bool:
    return link.string[: link.start()].endswith("\n\n") and link.string[link.end() :][:2] in ("\n", "\n\n")


@dataclass
class Site:
    root: Path
    files: dict[Path, bytes] = field(default_factory=dict)

    def target_of(self, page: Path, link: re.Match[str]) -> Path:
        return Path(os.path.normpath(page.parent / link["path"]))

    def in_order_of(self, guide: Path, pages: list[Path]) -> list[Path]:
        """In the order of their last links in `guide`'s tables; pages that it does not list follow by name."""
        tables = "\n".join(line for line in (self.root / guide).read_text("utf-8").splitlines() if line.startswith("|"))
        listed = [self.target_of(guide, link) for link in CODE_OR_LINK.finditer(tables) if link["path"]]
        places = {page: place for place, page in enumerate(listed)}
        return sorted(pages, key=lambda page: (places.get(page, len(listed)), page))

    def contents(self) -> dict[str, list[Path]]:
        pages = sorted(page.relative_to(self.root) for page in (self.root / "docs").rglob("*.md"))
        opening = [page for page in pages if page.parent == COURSE and page.stem in ("README", "exercises")]
        lessons = [page for page in pages if page.is_relative_to(COURSE / "lessons")]
        chapters = [page for page in pages if page.is_relative_to(COURSE) and page not in opening + lessons]
        manual = [page for page in pages if not page.is_relative_to(COURSE)]
        return {
            "The course": opening,
            "Part one: the hardware": lessons,
            "Part two: attention": chapters,
            "The manual": self.in_order_of(HOME, manual),
        }

    def as_markdown(self, path: Path) -> str:
        source = self.root / path
        if path.suffix == ".md":
            return source.read_text("utf-8")
        if source.is_dir():
            names = sorted(entry.name for entry in source.iterdir() if not entry.name.startswith((".", "__")))
            body = "\n".join(f"- [`{name}`]({path.name}/{name})" for name in names)
        elif path.suffix == ".svg":
            body = f"![{path.stem}]({path.name})"
        else:
            lexer = find_lexer_class_for_filename(path.name)
            language = lexer.aliases[0] if lexer else "text"
            code = source.read_text("utf-8", errors="replace")
            body = f"``````{{code-block}} {language}\n:linenos:\n\n{code}\n``````"
        return f"# `{path}`\n\n{body}\n"

    def rewrite(self, page: Path, link: re.Match[str]) -> str:
        if not link["path"]:
            return link[0]
        target = self.target_of(page, link)
        if not (self.root / target).exists() or target.parts[:1] in ((), ("..",), ("/",)):
            return link[0]  # Sphinx reports it
        if link["image"]:
            self.files[target] = (self.root / target).read_bytes()
            return link[0]
        anchor = link["anchor"] or ""
        if target.suffix == ".html":
            self.files["_verbatim" / target] = (self.root / target).read_bytes()
            address, text = html.escape(link["path"] + anchor), html.escape(link["text"].replace("`", ""))
            frame = f'<iframe src="{address}" title="{text}" loading="lazy"></iframe>\n' if stands_alone(link) else ""
            return f'{frame}<a href="{address}">{text}</a>'
        self.add(target, in_contents=target == HOME or (target.suffix == ".md" and target.is_relative_to("docs")))
        relative = os.path.relpath(staged_name(target), page.parent)
        return f"[{link['text']}]({relative}{anchor if target.suffix == '.md' else ''})"

    def add(self, page: Path, in_contents: bool) -> None:
        if staged_name(page) in self.files:
            return
        self.files[staged_name(page)] = b""  # pages link to each other in circles
        text = CODE_OR_LINK.sub(lambda link: self.rewrite(page, link), self.as_markdown(page))
        header = "" if in_contents else "---\norphan: true\nnosearch: true\n---\n"
        self.files[staged_name(page)] = (header + text).encode()

    def gather(self) -> None:
        self.add(HOME, in_contents=True)
        for caption, pages in self.contents().items():
            for page in pages:
                self.add(page, in_contents=True)
            entries = "".join(f"{page}\n" for page in pages)
            self.files[staged_name(HOME)] += (
                f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{entries}```\n".encode()
            )

    def write(self, folder: Path) -> None:
        """Files that have not changed keep their dates, so Sphinx does not read them again."""
        for old in folder.rglob("*"):
            if old.is_file() and old.relative_to(folder) not in self.files:
                old.unlink()
        for name, content in self.files.items():
            path = folder / name
            if not path.exists() or path.read_bytes() != content:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)


if __name__ == "__main__":
    site = Site(Path(__file__).resolve().parents[2])
    site.gather()
    site.write(Path(sys.argv[1]))
