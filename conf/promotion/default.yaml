# Promote a challenger that is above chance and is better than the champion, or a retraining that is not worse.
_target_: morphotex.study.gate.Gate
# That no challenger that is no better replaces a champion, however many are tried.
confidence: 0.9
# Least values of metrics, such as {sensitivity.malignant: 0.9}.
floors: {}
