import csv
import re
import runpy
import shlex
from pathlib import Path

import pytest
import typer

from mc3d.cli.main import app

ROOT = Path(__file__).parents[2]
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# The changelog may name commands and options that have been removed, so only its links are checked.
LINKING_PAGES = [*MANUAL, *ROOT.glob("CHANGELOG.md")]

CODE_BLOCK = re.compile(r"^ *```.*?^ *```", re.DOTALL | re.MULTILINE)
INLINE_CODE = re.compile(r"`([^`]+)`")
# `mc3d` starts the line, follows a prompt, a path or another command, or follows what runs it as the service.
COMMAND = re.compile(r"(?:^ *|\$ |bin/|&& |; |-- |-u mc3d |exec mc3d )mc3d ((?!mc3d )[a-z][^#\n]*)", re.MULTILINE)
SHELL_OPERATOR = re.compile(r" (?:&&|\|\|?|>>?|&)(?: |$)|; ")
LINK_TARGET = re.compile(r"\]\(([^)\s]+)\)")


def name_of(page):
    return str(page.relative_to(ROOT))


def command_lines(text):
    """Return what follows `mc3d` in each command that the Markdown text shows as code."""
    blocks = [block.replace("\\\n", " ") for block in CODE_BLOCK.findall(text) if not is_program_output(block)]
    inline = [code.replace("\n", " ") for code in INLINE_CODE.findall(CODE_BLOCK.sub("", text))]
    commands = [part for code in blocks + inline for line in code.splitlines() for part in SHELL_OPERATOR.split(line)]
    return [line for command in commands for line in COMMAND.findall(command)]


def is_program_output(block):
    return block.split()[0] in ("```", "```text")


def unknown_words(line):
    """Return the subcommand or the options in a command line that mc3d does not have."""
    command, words = typer.main.get_command(app), shlex.split(line)
    while hasattr(command, "commands") and words and not words[0].startswith("-"):
        name = words.pop(0)
        if name not in command.commands:
            return [name]
        command = command.commands[name]
    options = {"--help"}
    for parameter in command.params:
        options.update(parameter.opts, parameter.secondary_opts)
    return [word for word in words if word.startswith("--") and word.partition("=")[0] not in options]


def anchors(page):
    """Return the anchors that GitHub gives a page's headings."""
    slugs = set()
    for heading in re.findall(r"^#+ (.+)", CODE_BLOCK.sub("", page.read_text()), re.MULTILINE):
        base = slug = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        repeats = 0
        while slug in slugs:
            repeats += 1
            slug = f"{base}-{repeats}"
        slugs.add(slug)
    return slugs


def broken_links(page):
    """Return the page's relative links whose file or anchor does not exist."""
    prose = INLINE_CODE.sub("code", CODE_BLOCK.sub("", page.read_text()))
    broken = []
    for link in LINK_TARGET.findall(prose):
        if link.startswith(("http://", "https://", "mailto:")):
            continue
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    return broken


@pytest.mark.parametrize("page", MANUAL, ids=name_of)
def test_a_page_names_only_commands_and_options_that_exist(page):
    assert [line for line in command_lines(page.read_text()) if unknown_words(line)] == []


@pytest.mark.parametrize("page", LINKING_PAGES, ids=name_of)
def test_every_relative_link_and_anchor_resolves(page):
    assert broken_links(page) == []


@pytest.mark.parametrize(
    ("text", "unknown"),
    [
        ("Run `mc3d statuses`.", ["statuses"]),
        ("Run `mc3d db\nrestore`.", ["restore"]),
        ("```sh\nmc3d judge new.csv \\\n  --output out.csv  # a --comment\n```", ["--output"]),
        ("```sh\nsudo -u mc3d mc3d db backup --overwrite old.db\n```", ["--overwrite"]),
        ("```sh\ndocker compose exec mc3d mc3d status --all\n```", ["--all"]),
        ("```sh\nkubectl exec deployment/mc3d -- mc3d status --json | jq --raw-output\n```", []),
    ],
)
def test_a_wrong_command_or_option_is_found(text, unknown):
    [line] = command_lines(text)
    assert unknown_words(line) == unknown


def test_the_readme_links_to_every_page():
    linked = {ROOT / link.partition("#")[0] for link in LINK_TARGET.findall(MANUAL[0].read_text())}
    assert [name_of(page) for page in LINKING_PAGES[1:] if page not in linked] == []


def test_the_tutorials_files_are_as_it_describes_them_and_never_replace_others(tmp_path):
    write_files = runpy.run_path(ROOT / "docs" / "tutorial_files.py")["main"]
    write_files(tmp_path)
    labelled, new, answers = (
        {row["id"]: row for row in csv.DictReader((tmp_path / f"{name}.csv").read_text().splitlines())}
        for name in ("labelled", "new", "answers")
    )
    assert len(labelled) == len(new) == 100
    assert answers.keys() == new.keys()
    assert {row["label"] for row in labelled.values()} == {row["label"] for row in answers.values()} == {"A", "B"}
    assert {row["group"] for row in labelled.values()}.isdisjoint(row["group"] for row in new.values())
    [explained] = re.findall(r"mc3d explain (\S+)", (ROOT / "docs" / "tutorial.md").read_text())
    assert "label" not in new[explained]

    (tmp_path / "answers.csv").write_text("my labels")
    with pytest.raises(SystemExit, match="exists already"):
        write_files(tmp_path)
    assert (tmp_path / "answers.csv").read_text() == "my labels"


def test_a_link_to_a_missing_file_or_anchor_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# `mc3d db`, twice\n[good](#mc3d-db-twice) [file](gone.md) [`anchor`](page.md#gone)\n")
    assert broken_links(page) == ["gone.md", "page.md#gone"]
