# mc3d settings: a judge that learns from your labels, beside three small ones, for a CPU.
# They take about 1.3 GB to download and 3 GB of memory. The three decide until the first has learned enough.

experts:
  - name: learner
    model: HuggingFaceTB/SmolLM2-135M-Instruct
    score: learned          # a linear head on the model's hidden states, which people's labels teach
    chat_template: false    # it reads the conversation as a plain transcript
  - name: likelihood
    model: HuggingFaceTB/SmolLM2-135M-Instruct   # loaded once for all three
    score: logprob          # which reply the model finds likelier, per token
    chat_template: false
  - name: relevance
    model: HuggingFaceTB/SmolLM2-135M-Instruct
    score: logprob
    subtract_prior: true    # how much likelier the context makes each reply
    chat_template: false
  - name: t5-compare
    model: google/flan-t5-base
    score: preference       # the probability that the model answers A rather than B
    swap: true              # ask in both orders, which cancels a bias for one position

# What "better" means: it completes "Which response is ...?". Ask your reviewers the same question.
criterion: the more relevant, coherent and helpful next turn
strategy: pooled            # how the three are combined without a head; `mc3d evaluate` compares the strategies
