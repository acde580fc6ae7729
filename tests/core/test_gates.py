import operator

import pytest

from music_eval import Measure, UsageError
from music_eval.core.gates import Gate, gates_from_bounds, parse_gate, with_unlabelled

COMPARISONS = {
    ">=": (operator.ge, "is below limit"),
    "<=": (operator.le, "exceeds limit"),
    "==": (operator.eq, "differs from"),
    "!=": (operator.ne, "must not equal"),
    ">": (operator.gt, "is not above"),
    "<": (operator.lt, "is not below"),
}


@pytest.mark.parametrize("sign", COMPARISONS)
def test_each_comparison_below_at_and_above_its_limit(sign):
    gate, (compare, words) = parse_gate(f" m.a.b {sign} 2 "), COMPARISONS[sign]
    assert [gate.passes(value) for value in (1, 2, 3)] == [compare(v, 2) for v in (1, 2, 3)]
    assert not any(map(gate.passes, (None, [2], {}, "2")))
    assert gate.breach(1 / 3) == f"a.b=0.333333 {words} 2"
    assert (str(gate), gate.metric, gate.measure) == (f"m.a.b{sign}2", "m", "a.b")


@pytest.mark.parametrize(
    ("text", "gate"),
    [
        ("m.x=TRUE", Gate("m.x", "==", True)),
        ("m.x!=false", Gate("m.x", "!=", False)),
        ("m.x=='1'", Gate("m.x", "==", "1")),
        ('m.x==""', Gate("m.x", "==", "")),
        ("m.x=='", Gate("m.x", "==", "'")),
        ("m.x==XaX", Gate("m.x", "==", "XaX")),
        ("m.x=='a", Gate("m.x", "==", "'a")),
        ("m.x==nan", Gate("m.x", "==", "nan")),
        ("mean( m.x )<=−1e-3", Gate("m.x", "<=", -0.001, "mean")),
    ],
)
def test_how_a_gate_is_written(text, gate):
    assert parse_gate(text) == gate


def test_a_breach_shows_enough_digits_to_be_seen():
    gate = Gate("m.x", "<=", 0.123456789012345, "mean")
    assert str(gate) == "mean(m.x)<=0.123456789012345"
    assert gate.breach(0.1234568) == "mean(m.x)=0.1234568 exceeds limit 0.123456789012345"
    assert gate.breach(0.2) == "mean(m.x)=0.2 exceeds limit 0.123457"
    assert Gate("m.x", "!=", 1 / 3).breach(1 / 3) == "x=0.333333 must not equal 0.333333"
    assert Gate("m.x", "==", "a").breach("b") == 'x="b" differs from "a"'


def refusal(call, *arguments):
    with pytest.raises(UsageError) as caught:
        call(*arguments)
    return str(caught.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("m.x", 'cannot read gate "m.x"; write PATH>=X or mean(PATH)<=X, in quotes so that the shell leaves < and > alone'),  # noqa: E501
        ("sum(m.x)>1", 'gate "sum(m.x)>1": sum() is not one of mean, low'),
        ("m.x>inf", 'gate "m.x>inf": > needs a finite number'),
    ],
)  # fmt: skip
def test_a_gate_that_cannot_be_read(text, message):
    assert refusal(parse_gate, text, ("mean", "low")) == message


@pytest.mark.parametrize(
    ("declared", "good", "bad", "message"),
    [
        ({"columns": ("a",)}, None, "m.x>1", "m.x is a table, which cannot be gated"),
        ({"type": list}, None, "m.x>1", "m.x is a list, which cannot be gated"),
        ({"type": str}, "m.x==a", "mean(m.x)>1", "mean() needs a numeric measure; m.x is not one"),
        ({"type": float}, "m.x>1", "m.x==a", 'm.x needs a number, found "a"'),
        ({"type": int}, "m.x>1", "m.x==true", "m.x needs a number, found true"),
        ({"type": bool}, "mean(m.x)>0.5", "m.x==1", "m.x is true or false, found 1.0"),
        ({"type": bool}, "m.x==true", "mean(m.x)==true", "m.x needs a number, found true"),
        ({"type": str}, "m.x=='1'", "m.x==1", "m.x is text; put 1.0 in double quotes"),
    ],
)
def test_a_gate_must_suit_its_measure(declared, good, bad, message):
    measure = Measure("x", **declared)
    assert good is None or parse_gate(good).check_against(measure) is None
    assert refusal(parse_gate(bad).check_against, measure) == message


def test_bounds_become_gates():
    assert gates_from_bounds("m.x", {"equals": None, "min": 1, "max": 1}) == [
        Gate("m.x", ">=", 1),
        Gate("m.x", "<=", 1),
    ]
    for limit in ("a", True, 2):
        assert gates_from_bounds("m.x", {"equals": limit}) == [Gate("m.x", "==", limit)]


@pytest.mark.parametrize(
    ("bounds", "message"),
    [
        (1, '"m.x" needs an object with "min", "max" or "equals", found 1'),
        ({"min": None}, '"m.x" needs an object with "min", "max" or "equals", found {"min": null}'),
        ({"maximum": 1}, '"m.x" has unknown bound "maximum"; did you mean "max"?'),
        ({"top": 1}, '"m.x" has unknown bound "top"; use "min", "max" or "equals"'),
        ({"min": "1"}, '"m.x": "min" must be a finite number, found "1"'),
        ({"equals": [1]}, '"m.x": "equals" must be a finite number, found [1]'),
        ({"min": 2, "max": 1}, '"m.x": "min" 2 is above "max" 1'),
    ],
)
def test_bounds_that_are_refused(bounds, message):
    assert refusal(gates_from_bounds, "m.x", bounds) == message


def test_rows_without_a_label_form_a_group():
    assert with_unlabelled({"b": [1], "(none)": [3]}, 4) == {"(none)": [0, 2, 3], "b": [1]}
    assert list(with_unlabelled({"b": [1], "a": [0]}, 2)) == ["a", "b"]
