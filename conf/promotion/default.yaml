# Promote a challenger that is above chance and, with this confidence, better than the champion.
_target_: morphotex.study.gate.Gate
confidence: 0.9
# Least values of metrics, such as {sensitivity.malignant: 0.9}.
floors: {}
