"""The experts, which turn a pair's text into scores.

`loader` builds experts from their `specs`, and a `panel` runs them with one `worker` thread for each device.
`scores` defines each kind of score, and says how to add one. `runners` runs the models that the scores ask.
"""
