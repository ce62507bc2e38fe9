# mc3d settings: three small judges for a CPU. They take about 1.3 GB to download and 3 GB of memory.
# They are useful on short everyday dialogue, but no better than chance on instruction following.

experts:
  - name: t5-compare
    model: google/flan-t5-base
    score: preference       # the probability that the model answers A rather than B
    swap: true              # ask in both orders, which cancels a bias for one position
  - name: t5-sense
    model: google/flan-t5-base   # loaded once for both
    score: preference
    swap: true
    prompt: "{context}\n\nWhich reply makes more sense?\nA: {a}\nB: {b}\nAnswer A or B."
  - name: smollm2
    model: HuggingFaceTB/SmolLM2-135M-Instruct
    score: logprob          # which reply the model finds likelier, per token
    chat_template: false    # it reads the conversation as a plain transcript

# What "better" means: it completes "Which response is ...?". Ask your reviewers the same question.
criterion: the more relevant, coherent and helpful next turn
strategy: mc3               # mc3 | pooled | weighted | voting | average | single; `mc3d evaluate` compares them
