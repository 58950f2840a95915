"""Filling a template, so that the page is one file that needs no other."""

import base64
from pathlib import Path

import jinja2

from harness.documents import write_whole

_ASSETS = Path(__file__).with_name("assets")


def render(template: str, target: Path, **values: object) -> None:
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_ASSETS), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    # An import map lets the scripts stay modules, with no bundler.
    modules = {
        each.stem: f"data:text/javascript;base64,{base64.b64encode(each.read_bytes()).decode()}"
        for each in sorted(_ASSETS.glob("*.js"))
    }
    write_whole(target, pages.get_template(template).render(import_map={"imports": modules}, **values))
