"""Brings into the site what the manual links to outside `docs/`, so that each link also works in plain Markdown."""

import re
from pathlib import Path

from mkdocs.structure.files import File, InclusionLevel

ROOT = Path(__file__).parent.parent
ROOT_PAGES = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md"]
SOURCE_LINK = re.compile(r"\]\((?:\.\./)?([\w/]+\.(?:py|rs)|LICENSE)\)")


def on_files(files, config):
    for name in ROOT_PAGES:
        files.append(File.generated(config, name, abs_src_path=str(ROOT / name)))
    sources = {path for page in files.documentation_pages() for path in SOURCE_LINK.findall(page.content_string)}
    for path in sorted(sources):
        listing = f"# {path}\n\n````{Path(path).suffix[1:]}\n{(ROOT / path).read_text('utf-8')}````\n"
        files.append(File.generated(config, f"{path}.md", content=listing, inclusion=InclusionLevel.NOT_IN_NAV))


def on_page_markdown(markdown, **_):
    """In the site, the root's pages lie beside those of `docs/`."""
    return re.sub(r"\]\((docs|\.\.)/", "](", SOURCE_LINK.sub(r"](\1.md)", markdown))
