# mc3d settings: three judges on a local Ollama, 0.12.11 or later. mc3d loads no model itself. First run:
#   ollama pull gemma3:4b && ollama pull qwen2.5:7b && ollama pull llama3.1:8b
# They should fit in memory together, or Ollama will load them in turn for every batch.
# Long conversations are shortened to Ollama's context, which OLLAMA_CONTEXT_LENGTH raises.

experts:
  - name: gemma
    score: preference       # the probability that the model answers A rather than B
    swap: true              # ask in both orders, which cancels a bias for one position
    server:
      kind: chat
      url: http://127.0.0.1:11434
      model: gemma3:4b
      timeout: 2m           # the first request waits for the model to load
      connections: 1        # raise it with OLLAMA_NUM_PARALLEL
  - name: qwen
    score: preference
    swap: true
    server: {kind: chat, url: "http://127.0.0.1:11434", model: "qwen2.5:7b", timeout: 2m, connections: 1}
  - name: llama
    score: preference
    swap: true
    server: {kind: chat, url: "http://127.0.0.1:11434", model: "llama3.1:8b", timeout: 2m, connections: 1}

# What "better" means: it completes "Which response is ...?". Ask your reviewers the same question.
criterion: the more relevant, coherent and helpful next turn
strategy: mc3               # mc3 | pooled | weighted | voting | average | single; `mc3d evaluate` compares them
