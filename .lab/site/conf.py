"""Sphinx's settings for the site. Nothing is fetched when a page opens, so it works offline and from file://."""

from docutils import nodes
from latex2mathml.converter import convert
from sphinx.application import Sphinx
from sphinx.writers.html5 import HTML5Translator

project = "b200sim"
extensions = ["myst_parser"]

# The Markdown is GitHub's: its anchors, and its rules for when a dollar sign starts a formula.
myst_enable_extensions = ["dollarmath"]
myst_dmath_allow_space = False
myst_dmath_allow_digits = False
myst_heading_anchors = 4
smartquotes = False  # it would turn --strict into a dash
highlight_language = "none"
suppress_warnings = ["misc.highlighting_failure"]  # excerpts need not be whole programs

html_theme = "furo"
html_title = project
html_static_path = ["static"]
html_css_files = ["site.css"]
html_math_renderer = "mathml"
html_copy_source = False
html_use_index = False
html_show_copyright = False
html_show_search_summary = False  # a summary is fetched, which file:// forbids


def inline_formula(translator: HTML5Translator, node: nodes.math) -> None:
    translator.body.append(convert(node.astext()))
    raise nodes.SkipNode


def block_formula(translator: HTML5Translator, node: nodes.math_block) -> None:
    translator.body.append(convert(node.astext(), display="block"))
    raise nodes.SkipNode


def setup(app: Sphinx) -> None:
    app.add_html_math_renderer("mathml", (inline_formula, None), (block_formula, None))
    app.config.html_extra_path = [str(app.srcdir / "_verbatim")]
