import re

import pytest

from holecard import InputError, Rules
from holecard.game.count import (
    COUNTS,
    SYSTEMS,
    System,
    SystemOptions,
    betting_tags,
    count_bin,
    fresh_count,
    new_count_trackers,
    read_system,
)


@pytest.mark.parametrize(
    ("options", "running", "unseen", "count"),
    [
        ({}, 7, 104, 3),
        ({}, -1, 300, -1),
        ({}, 3, 156, 1),
        ({"rounding": "truncate"}, -7, 104, -3),
        ({"rounding": "round"}, 7, 104, 4),
        ({"rounding": "round"}, -5, 208, -1),
        ({"deck_estimate": "half"}, 6, 88, 4),
        ({"deck_estimate": "whole"}, 6, 88, 3),
        ({"deck_estimate": "whole"}, 6, 10, 6),
        ({"tags": "halves"}, 2.5, 130, 1),
        ({"tags": "ko"}, 0, 312, -20),
        ({"tags": "ko"}, 24, 1, 4),
    ],
)
def test_counts_worked_by_hand(options, running, unseen, count):
    watch = new_count_trackers(System(**options), Rules())[0]
    assert COUNTS[count_bin(watch, int(100 * running), unseen)] == count


@pytest.mark.parametrize(("name", "worth"), [("hi-opt-1", 1), ("hi-opt-2", 2), ("hi-lo", 0)])
@pytest.mark.parametrize(("deck", "size"), [("standard", 52), ("spanish", 48)])
def test_betting_tags_add_the_surplus_of_aces(name, worth, deck, size):
    system, seen = System(tags=name), [2, 3, 4, 5, 6, 7, 8, 9, 10, 10, 10, 1, 1]
    tags, surplus = betting_tags(system, Rules(deck=deck)), len(seen) * 4 / size - 2
    plain = sum(system.tags[card - 1] for card in seen)
    assert sum(tags[card - 1] for card in seen) == pytest.approx(plain + worth * surplus)


def test_only_ko_is_unbalanced():
    assert [name for name in SYSTEMS if System(tags=name).imbalance(Rules())] == ["ko"]
    assert System(tags="hi-lo").imbalance(Rules(deck="spanish")) == 400


def test_names_and_tags_as_people_write_them():
    assert [
        System(tags=given).name
        for given in ("HiLo", "Hi-Opt II", "hi-opt-i", "Omega II", "-1 1 1 1 1 1 0 0 0 -1")
    ] == ["hi-lo", "hi-opt-2", "hi-opt-1", "omega-2", "hi-lo"]


@pytest.mark.parametrize(
    "tags", ["red-7", "1,2,3", [0.123] * 10, [99] * 10, [float("nan")] * 10, 5]
)
def test_bad_tags(tags):
    with pytest.raises(InputError, match=r"(?i)tags"):
        System(tags=tags)


@pytest.mark.parametrize("tags", [*SYSTEMS.values(), (4,) * 9 + (-9,)])
def test_tags_typed_from_two_to_ace_are_refused(tags):
    assert read_system(tags).tags == tags
    with pytest.raises(InputError, match="2 to ace") as refusal:
        read_system(",".join(map(str, (*tags[1:], tags[0]))))
    meant, as_typed = re.findall(r"(\S+,\S+)\.(?: |$)", str(refusal.value))
    assert read_system(meant).tags == tags
    assert read_system(as_typed).tags == (*tags[1:], tags[0])


def test_tags_by_card_come_in_any_order():
    assert read_system("2=1 3=1 4=1 5=1 6=1 7=0 8=0 9=0 T=-1 a=-1").name == "hi-lo"
    assert read_system(System(tags="zen").by_card).name == "zen"
    with pytest.raises(InputError, match="once each"):
        read_system("A=-1,5=1")


RED_7 = "-1,1,1,1,1,1,0.5,0,0,-1"


def test_an_unbalanced_count_starts_where_it_is_told_to():
    usual, book = (SystemOptions(system=RED_7, initial_count=start) for start in (None, -12))
    assert [fresh_count(each.apply(Rules()), Rules()) for each in (usual, book)] == [-10, -12]
    assert "initial_count" not in usual.apply(Rules()).model_dump()


def test_an_initial_count_goes_with_its_tags():
    saved = System(tags=RED_7, initial_count=-12)
    assert SystemOptions(rounding="round").apply(Rules(), saved).start(Rules()) == -12
    assert SystemOptions(system="ko").apply(Rules(), saved).start(Rules()) == -20


@pytest.mark.parametrize(
    ("system", "start", "cause"), [("hi-lo", -2, "is balanced"), ("ko", 50, "ends the shoe at 74")]
)
def test_an_initial_count_that_cannot_be_used_is_refused(system, start, cause):
    with pytest.raises(InputError, match=cause):
        SystemOptions(system=system, initial_count=start).apply(Rules())
