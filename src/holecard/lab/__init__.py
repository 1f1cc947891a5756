"""The laboratory in the browser, `holecard lab`. It is built with NiceGUI, and has no game logic.

Without a user interface:

- `limits`: how many tabs, runs, rounds and bytes the server accepts.
- `settings`: the learners' settings, and the values that their sliders offer.
- `lessons`: the one-click lessons.
- `link`: `Setup`, all that the user has chosen, and its form as a link.
- `live_run`: a training run that advances one frame at a time.
- `curves`: the layout of the plot of regret curves.
- `upload`: reading and scoring an uploaded file.

The page:

- `tab`: the state of one browser tab, and the threads that do its slow work.
- `seat`: a practice session, and what the Play screen shows of it.
- `widgets`: controls that the screens share.
- `chart`: the strategy chart, and the values of the cell that was clicked.
- `rules_panel`, `learner_panel`: the controls in the sidebar.
- `learn`, `play`, `solve`: the three screens.
- `page`: the header and the layout.
- `server`: listening, and refusing requests from elsewhere.

`templates/` has the markup and the style that NiceGUI's own elements do not cover, and `live.js`
keeps that markup up to date in the browser.
"""
