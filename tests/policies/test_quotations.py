import pytest

from policies.text.quotations import WITHHELD, discreet_report, without_quotations

HIDDEN = 'def test_sum():\r\n    assert total("x") == 42\n    return\n'


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        ('It fails assert total("x") == 42, twice.', f"It fails {WITHHELD}, twice."),
        (HIDDEN, f"{WITHHELD}\r\n    {WITHHELD}\n    return\n"),
        ("It should return the total.", "It should return the total."),
    ],
)
def test_whole_lines_are_withheld_and_common_words_are_not(said, shown):
    assert without_quotations(said, ["", HIDDEN]) == shown


def test_a_line_of_a_log_is_withheld_without_its_margin():
    log = "2027-01-01T01:02:03.1234567Z E       assert 41 == 42"

    assert without_quotations("It says assert 41 == 42.", [log]) == f"It says {WITHHELD}."


def test_evidence_on_a_criterion_and_any_other_part_is_searched_too():
    quote = 'assert total("x") == 42'
    report = {"criteria": [{"number": 1, "met": False, "evidence": [quote]}], "summary": quote}

    assert discreet_report(report, [HIDDEN]) == {
        "criteria": [{"number": 1, "met": False, "evidence": WITHHELD}],
        "summary": WITHHELD,
    }


def test_a_report_is_searched_whatever_shape_its_text_has():
    quote = 'assert total("x") == 42'
    report = {"outcome": "reject", "reason": [{"line": quote}, 3], "context": quote, "paths": ["a"]}

    assert discreet_report(report, iter([HIDDEN])) == report | {
        "reason": f"line: {WITHHELD}\n3",
        "context": WITHHELD,
    }
