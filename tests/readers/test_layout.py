import pytest

from holecard import InputError, Layout


def test_flags_and_python_declare_the_same():
    typed = Layout(state="upcard, total,soft", actions="hit,stick", ace="11")
    assert typed == Layout(state=["upcard", "total", "soft"], actions=("hit", "stand"), ace=11)
    assert typed.flags == "--state upcard,total,soft --actions hit,stand --ace 11"
    assert Layout(**typed.as_json()) == typed
    assert Layout(actions="K=hit,Z=Dh").actions == {"K": "hit", "Z": "double/hit"}


def test_observations_and_actions_are_converted_both_ways():
    layout = Layout(state="hard,upcard,other,total", ace=11, actions={"draw": "hit", 7: "stand"})
    parts = {"total": 16, "upcard": 1, "soft": 0}
    assert layout.observation(parts) == (1, 11, 0, 16)
    assert layout.parts((True, 11, 5, 16)) == parts
    assert layout.action_names == {"draw": "hit", 7: "stand"}


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"state": "total,dealers"}, "unknown part 'dealers'"),
        ({"state": "total,soft"}, "a total and an upcard"),
        ({"state": "total,total,upcard"}, "total twice"),
        ({"actions": "hit,fold"}, "unknown action 'fold'"),
        ({"actions": "hit,hit"}, "twice"),
        ({"ace": 0}, "1 or 11"),
        ({"unit": 0}, "greater than 0"),
    ],
)
def test_a_wrong_field_is_named(fields, cause):
    with pytest.raises(InputError, match=cause):
        Layout(**fields)
