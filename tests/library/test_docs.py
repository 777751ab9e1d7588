import re
from pathlib import Path

import pytest

from footwatch.runtime.settings import Settings
from footwatch.site import load_site
from footwatch_care.settings import care_settings

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]


def test_every_link_between_pages_leads_somewhere():
    links = [
        page.parent / target
        for page in PAGES
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    ]
    assert links and [link for link in links if not link.exists()] == []


def anchors(page):
    """The anchors that GitHub gives a page's headings."""
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.+)$", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_to_a_heading_finds_it():
    links = [
        (page, target, anchor)
        for page in [ROOT / "CHANGELOG.md", *PAGES]
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#([^)]*)\)", page.read_text())
    ]
    broken = [
        f"{page.name}: {target}#{anchor}"
        for page, target, anchor in links
        if anchor not in anchors(page.parent / target if target else page)
    ]
    assert links and broken == []


def test_each_hazard_names_a_test_that_exists():
    named = set(re.findall(r"`(test_\w+)`", (ROOT / "docs/intended-use.md").read_text()))
    sources = (path.read_text() for path in ROOT.glob("tests/**/test_*.py"))
    defined = {name for source in sources for name in re.findall(r"def (test_\w+)", source)}
    assert named and named - defined == set()


@pytest.mark.parametrize("page", ["alerts.md", "web-app.md"])
def test_the_care_examples_load(page, tmp_path):
    examples = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    assert examples
    for example in examples:
        (site := tmp_path / "site.yaml").write_text(example)
        assert care_settings(load_site(site), Settings()) != care_settings(
            load_site(None), Settings()
        )
