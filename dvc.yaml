# `dvc repro` runs this on params.yaml; `dvc exp run -S KEY=VALUE` first composes params.yaml from conf/.
stages:
  check:
    desc: Make the embedded sample if it is missing, hold it to data.dvc, and audit it.
    cmd:
      - python -m morphotex.data.samples cells data/cells
      - dvc commit data.dvc
      - morphotex check data/cells --json > check.json
    # A dependency on data/cells would fail in a fresh clone, which has no remote to pull it from.
    # check.json holds the data's version, and stands in for it.
    always_changed: true
    outs:
      - check.json
  tune:
    desc: Search, estimate, fit and register a version of the model "cells".
    cmd: morphotex tune --data data/cells --name cells --config params.yaml --metrics metrics.json
    deps:
      - check.json
    params:
      - params.yaml:
    metrics:
      - metrics.json
  promote:
    desc: Put the newest version in service if the evidence supports it.
    cmd: morphotex promote cells --exit-zero
    deps:
      - metrics.json
    # The registry is in mlflow.db, which DVC does not track.
    always_changed: true
