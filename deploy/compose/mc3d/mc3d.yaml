# After a change: docker compose exec mc3d mc3d reload

# Three small judges for a CPU: 1.3 GB to download, and 3 GB of memory. They are useful only on short everyday dialogue.
experts:
  - {name: t5-compare, model: google/flan-t5-base, swap: true}
  - name: t5-sense
    model: google/flan-t5-base
    swap: true
    prompt: "{context}\n\nWhich reply makes more sense?\nA: {a}\nB: {b}\nAnswer A or B."
  - {name: smollm2, model: HuggingFaceTB/SmolLM2-135M-Instruct, score: logprob, chat_template: false}
criterion: the more relevant, coherent and helpful next turn
alpha: 0.1

listen: 0.0.0.0:8750   # Inside the container. Compose publishes it on loopback only.
store: sqlite:////var/lib/mc3d/mc3d.db

tokens:
  - {name: admin, roles: [admin], file: /run/secrets/admin}
  - {name: pipeline, roles: [submit], file: /run/secrets/pipeline}
  - {name: reviewer, roles: [review], file: /run/secrets/reviewer}
  - {name: prometheus, roles: [metrics], file: /run/secrets/prometheus}

text:
  keys: [{file: /run/secrets/text-key}]
