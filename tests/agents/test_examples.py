"""The example agents learn. They are trained here for fewer steps than the examples use."""

import pytest

from tests.helpers import ROOT


@pytest.mark.parametrize(
    ("name", "steps", "fewer", "most_regret"),
    [
        ("q_learning", "1_000_000", "100_000", 0.04),
        pytest.param("ppo", "500_000", "40_000", 0.13, marks=pytest.mark.torch),
        pytest.param("maskable_ppo", "500_000", "40_000", 0.13, marks=pytest.mark.torch),
    ],
)
def test_an_example_agent_learns(name, steps, fewer, most_regret):
    """Always standing, which an agent learns first, has a regret of 0.156."""
    source, variables = (ROOT / "examples" / f"{name}.py").read_text(encoding="utf-8"), {}
    assert source.count(steps) == 1
    exec(source.replace(steps, fewer), variables)
    assert 0 < variables["score"].regret < most_regret
