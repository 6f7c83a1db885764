# Keep the data's own split: score on its test folder, or on its valid folder if it has no test folder.
_target_: morphotex.study.evaluation.GivenSplit
