import pytest

from footwatch.delimiters import Header, find_header, matrix_delimiter


def header_of(text, within=5):
    return find_header(text.splitlines(keepends=True), lambda titles: "code" in titles, within)


@pytest.mark.parametrize("delimiter", ",;\t|")
def test_a_header_is_found_below_a_title(delimiter):
    text = f'"Codes, as of May\n\nname{delimiter} code\nx{delimiter}1\n'
    assert header_of(text) == Header(2, 3, delimiter, ["name", "code"])


def test_a_title_may_wrap_over_lines():
    assert header_of('"long\nname";code\nx;1\n') == Header(0, 2, ";", ["long\nname", "code"])


def test_a_header_is_not_sought_far_down():
    assert header_of("") is None
    assert header_of("note\n" * 5 + "name,code\n") is None


@pytest.mark.parametrize(("row", "mark"), [("1,5;2,5", ";"), ("1.5,2.5", ","), ("1.5 2.5", " ")])
def test_a_decimal_comma_does_not_split_a_matrix(row, mark):
    assert matrix_delimiter(["a;b", row]) == mark
