seed: 0
data:
  sample: cells
  masks: '{stem}_mask.png'
preprocess: {}
segment: {}
detector:
  _target_: morphotex.detection.WindowDetector
  features:
  - hog
  - haar
  - colour
  rounds: 200
  depth: 2
  mining_passes: 2
  flips: horizontal
  scale_step: 1.25
  overlap: 0.3
  threshold: 0.6
  space:
    depth: choice(1, 2, 3)
    flips: choice(horizontal, both)
descriptor:
  standard:
    _target_: morphotex.descriptors.Standard
    blocks: all
    size: 256
pool:
  _target_: morphotex.learners.pooling.Pooling
  statistics:
  - mean
  - max
  - min
  matched_filter: true
  space:
    statistics:
    - - mean
      - max
      - min
    - - mean
    - - max
      - min
clean: {}
select: {}
classifier:
  _target_: morphotex.learners.KernelRidgeClassifier
  alpha: null
  width: 1.0
  gamma: null
  blocks: weighted
  balanced: true
  max_centres: 3000
  space:
    width: tag(log, interval(0.25, 4))
regressor:
  _target_: morphotex.learners.KernelRidgeRegressor
  alpha: null
  width: 1.5
  gamma: null
  blocks: weighted
  max_centres: 3000
  space:
    width: tag(log, interval(0.25, 4))
search:
  _target_: morphotex.study.search.Search
  sampler: tpe
  trials: 20
  folds: 3
  prune: true
  seconds: null
  margin: 1.0
evaluation:
  _target_: morphotex.study.evaluation.CrossValidation
  folds: 5
compute:
  _target_: morphotex.executors.local.Threads
  workers: null
promotion:
  _target_: morphotex.study.gate.Gate
  confidence: 0.9
  floors: {}
task:
  _target_: morphotex.tasks.classify.task.Classification
  sensitivity: null
  prevalence: null
  prefer_masks: false
  importance: blocks
