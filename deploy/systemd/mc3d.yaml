# After a change: sudo systemctl reload mc3d. Relative paths start from this folder.

# Three small judges for a CPU: 1.3 GB to download, and 3 GB of memory. They are useful only on short everyday dialogue.
# For three large ones, take the experts that `mc3d init --panel paper` writes.
experts:
  - {name: t5-compare, model: google/flan-t5-base, swap: true}
  - name: t5-sense
    model: google/flan-t5-base
    swap: true
    prompt: "{context}\n\nWhich reply makes more sense?\nA: {a}\nB: {b}\nAnswer A or B."
  - {name: smollm2, model: HuggingFaceTB/SmolLM2-135M-Instruct, score: logprob, chat_template: false}
criterion: the more relevant, coherent and helpful next turn
alpha: 0.1

# To serve other machines, set 0.0.0.0:8750 and `tls`, and restart.
listen: 127.0.0.1:8750
# tls: {certificate: tls.crt, key: tls.key}

store: sqlite:////var/lib/mc3d/mc3d.db

tokens:
  - {name: admin, roles: [admin], file: tokens/admin}
  - {name: pipeline, roles: [submit], file: tokens/pipeline}
  - {name: reviewer, roles: [review], file: tokens/reviewer}
  - {name: prometheus, roles: [metrics], file: tokens/prometheus}

text:
  keys: [{file: text.key}]   # Keep a copy apart from the backups: without it their text cannot be read.
