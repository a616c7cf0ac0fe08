"""How the Markdown is laid out for Sphinx, on a small repository of its own."""

from pathlib import Path

from pages import Site


def gathered(root, files):
    for name, text in {"README.md": "# Home\n", **files}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    site = Site(root)
    site.gather()
    return {str(name): content.decode() for name, content in site.files.items()}


def test_a_new_page_joins_the_contents_after_those_that_the_readme_lists(tmp_path):
    readme = "# Home\n\n| [Z](docs/z.md) | [B](docs/b.md) |\n"
    files = gathered(tmp_path, {"README.md": readme, "docs/a.md": "# A", "docs/b.md": "# B", "docs/z.md": "# Z"})
    assert "docs/z.md\ndocs/b.md\ndocs/a.md\n" in files["index.md"]


def test_linked_source_files_and_folders_become_pages(tmp_path):
    files = gathered(tmp_path, {"docs/a.md": "[`k`](../src/) [home](../README.md#limits)", "src/k.cu": "f[i](x);"})
    assert files["docs/a.md"] == "[`k`](../src.md) [home](../index.md#limits)"
    assert "(src/k.cu.md)" in files["src.md"]
    assert "\nf[i](x);\n" in files["src/k.cu.md"]


def test_code_and_broken_links_are_left_alone(tmp_path):
    text = "`a[i](b.cu)` [gone](c.cu)\n\n```cpp\na[i](b.cu)\n```\n"
    assert gathered(tmp_path, {"docs/a.md": text, "docs/b.cu": ""})["docs/a.md"] == text


def test_only_a_link_that_stands_alone_is_embedded(tmp_path):
    files = gathered(
        tmp_path, {"docs/a.md": "# A\n\nSee [it](e.html).\n\n[Try <it>](e.html#tile)\n", "docs/e.html": ""}
    )
    assert files["docs/a.md"].count("<iframe") == 1
    assert '<iframe src="e.html#tile" title="Try &lt;it&gt;"' in files["docs/a.md"]


def test_a_page_that_is_gone_leaves_the_folder(tmp_path):
    Site(tmp_path, {Path("old.md"): b""}).write(tmp_path)
    Site(tmp_path, {Path("new.md"): b""}).write(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["new.md"]
