"""Checking a home-made blackjack environment from outside, through `reset` and `step`.

The modules in reading order, grouped by the steps of the method in docs/checking.md.

Start here:
    check             `holecard.check`
    session           the steps below, in order: begin at `Session._analyse`
    result            the `Check` that is returned, and its report
    loading           finding the environment that the command's `FILE.py:Name` names

Call the environment, and record its rounds:
    supervision       running the user's code muted, and stopping it if it hangs
    probing           finding its methods, what they return, and its possible actions
    adapter           Gymnasium's interface on top of what was found
    play              playing rounds from scripts, and logging every step
    transitions       observations as hashable keys, and counts of transitions

Infer the layout from a pilot run of random actions:
    fields            the ways in which an observation may store a number or a hand
    layout_inference  choosing among those fields, and finding the actions that hit and stand
    decoding          the resulting `Decoder`, from observations to totals and upcards
    steps             logged rounds as arrays of totals, upcards and rewards, and `Finding`

Find the faults that need no model of the game:
    analysis          the order of all the tests, and the `Rules` nearest to the fitted game
    invariants        impossible totals, soft flags and rewards
    independence      leaks of hidden cards, and state that survives `reset`

Fit the rules by maximum likelihood, and test the fit:
    probabilities     what a given deck and game predict
    goodness_of_fit   the test of observed counts against those predictions
    cards             the deck and the shoe
    settlement        the dealer's rule and the payoffs
    double_surrender  doubling and surrender
    splits            splitting

Terms that these modules share:
    key               a copy of an observation's values as nested tuples
    path              the indices that lead to one place in a key
    script            the actions of one round, as indices into the environment's actions
    trace             the log of every step of some rounds
    odds              probabilities, and not ratios
"""
