# The promise: on average, at most this share of all pairs gets a wrong verdict. Ties do not count.
alpha: 0.1
guarantee: expected         # or high_probability, accepted_error, cost_sensitive

in_doubt: ramp              # defer when stale, and start afresh after `mc3d mark-change`; or carry_on, or defer

listen: 127.0.0.1:8750      # any other address needs tokens
store: sqlite:///mc3d.db    # beside this file; or postgresql://user@host/database, which replicas can share

# Only you can call the daemon, until you list tokens for others.
# tokens:                   # roles: submit, review, metrics, admin
#   - {name: pipeline, roles: [submit], file: pipeline.token}   # openssl rand -hex 32 > pipeline.token

text:
  keep: needed              # keep text for 30 days if a review or a rescoring needs it; or all, or none

audit:
  rate: 0.05                # the share of pairs drawn at random for a human label
  # per_day: 150            # or set a daily budget of audits instead

review:                     # people label at /review
  deferred: all             # the deferred pairs that go there: all, none, or a share
  reviewers: 1              # up to 3, who label each pair independently

calibration:
  window: 500               # calibrate on this many of the newest usable labels
  minimum: 100              # defer every pair until there are this many
  refresh_every: auto       # recalibrate after half a window of new labels; or a number, or off

drift:
  threshold: auto           # or a number: raise an alarm if an expert's ratio has a larger |log change|
  check_every: 30s

# Give each kind of traffic a stream, which is calibrated separately. Each pair names its stream.
# streams:
#   triage: {alpha: 0.02, calibration: {window: 2000}}
