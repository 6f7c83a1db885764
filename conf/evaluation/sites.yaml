# Hold out one site of --site at a time. With more sites than folds, the small ones are held out together.
_target_: morphotex.study.evaluation.SiteSplit
folds: 20
