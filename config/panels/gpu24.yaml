# mc3d settings: three judges of 7 to 8 billion parameters, from different makers, for one GPU with 24 GB.
# They take about 46 GB to download, and are quantised to 4 bits as they load.
# Pin each to a commit with `revision`, or an update on the hub will call for a new calibration.

experts:
  - name: qwen
    model: Qwen/Qwen2.5-7B-Instruct
    quantize: 4bit
    score: preference       # the probability that the model answers A rather than B
    swap: true              # ask in both orders, which cancels a bias for one position
  - name: mistral
    model: mistralai/Mistral-7B-Instruct-v0.3
    quantize: 4bit
    score: preference
    swap: true
  - name: granite
    model: ibm-granite/granite-3.3-8b-instruct
    quantize: 4bit
    score: preference
    swap: true

# What "better" means: it completes "Which response is ...?". Ask your reviewers the same question.
criterion: the more helpful and accurate next turn
strategy: mc3               # mc3 | pooled | weighted | voting | average | single; `mc3d evaluate` compares them
