"""MkDocs hooks. They bring the top folder's pages and examples/ into the site, and bend the links to and from
them, which are written to work in the repository."""

from pathlib import Path
from typing import Any

from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parent.parent
PAGES = {"index.md": "README.md", "CONTRIBUTING.md": "CONTRIBUTING.md", "CHANGELOG.md": "CHANGELOG.md"}


def on_files(files: Files, config: Any) -> None:
    others = [
        path.relative_to(ROOT).as_posix()
        for path in (*ROOT.glob("examples/*.py"), ROOT / "LICENSE", ROOT / "CITATION.cff")
    ]
    for name, source in (PAGES | {name: name for name in others}).items():
        files.append(File.generated(config, name, abs_src_path=str(ROOT / source)))


def on_page_markdown(markdown: str, page: Any, **_: Any) -> str:
    if page.file.src_uri in PAGES:
        return markdown.replace("](docs/", "](")
    up = "](" + "../" * page.file.src_uri.count("/")
    return markdown.replace(f"{up}../", up)
