"""Training a learner once (`train`), and many times over seeds (`compare` and `benchmark`).

Modules, in reading order:

    training     `Training`: everything that decides the result of one run
    run          `train`, and the `Run` that it returns
    snapshot     a frozen copy of a learner's code, which keeps runs apart and identifies them
    functions    one run of a user's `train(env, rounds, seed)`, on a Gymnasium environment
    workers      making many runs, on threads, in processes or on a Dask cluster
    experiment   `Experiment`: what `compare` and `benchmark` share, to run, resume, save and load
    metrics      what learners are ranked by, and their statistics over seeds
    sweep        lists of learners and settings, from arguments or a TOML file
    comparison   `compare`: an experiment on one game that the user chooses
    tasks        the benchmark's fixed tasks, and the built-in learners' results on them
    aggregate    a learner's result over those tasks, with bootstrap intervals
    plan         which learners take which tasks
    benchmark    `benchmark`: an experiment on those tasks
    paper        a benchmark's tables as LaTeX and CSV
    plots        learning curves and final intervals
"""
