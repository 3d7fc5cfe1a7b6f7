"""The .pxi files share one namespace, so the compiler cannot check what each takes from others."""

import re
from collections import Counter
from itertools import groupby
from pathlib import Path

import pytest

CORE = Path(__file__).parents[2] / "mcwdfa" / "_core"
FOUNDATIONS = {"basics", "passes"}


def read(file):
    return (CORE / file).read_text(encoding="utf-8")


ORDER = re.findall(r'^include "(.+)\.pxi"', read("kernels.pyx"), re.M)


def code_of(file):
    """Return the source without its comments and strings."""
    return re.sub(r'"""[\s\S]*?"""|"[^"\n]*"|#.*', "", read(f"{file}.pxi"))


def defined(file):
    code = code_of(file)
    # A function, type, array or variable at the margin: its name precedes the first ( [ : or =.
    names = re.findall(r"^(?:c?def (?!enum:|extern ).*?)?\b(\w+)(?:[(:]|\[\w+\]$| =)", code, re.M)
    for block in re.findall(r"^cdef (?:enum|extern).*\n((?: .*\n|\n)+)", code, re.M):
        names += re.findall(r"^ +(?!enum:)[\w* ]*?(\w+) *(?:[(=]|$)", block, re.M)
    return names


def imported(file):
    lists = re.findall(r"^(?:from \S+ )?c?import (.+)", code_of(file), re.M)
    return {name.split()[-1] for names in lists for name in names.split(",")}


def used(file):
    code = re.sub(r"^(from|c?import) .*", "", code_of(file), flags=re.M)
    return set(re.findall(r"(?<![.\w])\w+", code))


def declared(file):
    """Return the files on the Uses line, which closes the opening comment and may wrap."""
    comment = read(f"{file}.pxi").split("\n\n")[0]
    assert "\n# Uses: " in comment
    return re.findall(r"\w+/\w+", comment.split("\n# Uses: ")[1])


def folder_of(file):
    return file.split("/")[0]


def test_every_file_is_included_once_and_with_its_folder():
    assert sorted(ORDER) == sorted(f"{p.parent.name}/{p.stem}" for p in CORE.glob("*/*.pxi"))
    folders = [folder for folder, _ in groupby(ORDER, folder_of)]
    assert len(folders) == len(set(folders))


def test_no_name_is_defined_twice():
    counts = Counter(name for file in ORDER for name in defined(file))
    assert [name for name, count in counts.items() if count > 1] == []


@pytest.mark.parametrize("file", ORDER)
def test_a_file_lists_exactly_the_files_that_it_uses(file):
    names = used(file) - set(defined(file))
    assert declared(file) == [other for other in ORDER if names & set(defined(other))]


@pytest.mark.parametrize("file", ORDER)
def test_a_file_uses_only_earlier_files_of_its_folder_or_the_foundations(file):
    for other in declared(file):
        assert ORDER.index(other) < ORDER.index(file)
        assert folder_of(other) in FOUNDATIONS | {folder_of(file)}


@pytest.mark.parametrize("file", ORDER)
def test_a_file_imports_exactly_what_it_needs(file):
    assert imported(file) == used(file) & set().union(*map(imported, ORDER))
