# mc3d settings: the three judges of the MC³ paper. Their weights take about 65 GB of GPU memory in
# bfloat16. Give each a `device` (cuda:0, cuda:1, ...) to spread them over several GPUs.
# Gemma is gated: accept its licence on huggingface.co, and set HF_TOKEN.
# Pin each to a commit with `revision`, or an update on the hub will call for a new calibration.

experts:
  - name: gemma
    model: google/gemma-3-12b-it
    score: preference       # the probability that the model answers A rather than B
    swap: true              # ask in both orders, which cancels a bias for one position
  - name: qwen
    model: Qwen/Qwen2.5-7B-Instruct
    score: preference
    swap: true
  - name: mistral
    model: mistralai/Mistral-Nemo-Instruct-2407
    score: preference
    swap: true

# What "better" means: it completes "Which response is ...?". Ask your reviewers the same question.
criterion: the more helpful and empathetic next turn
strategy: mc3               # mc3 | pooled | weighted | voting | average | single; `mc3d evaluate` compares them
