# Features by name or pattern, as in select.names=[age,bp] or select.exclude=[site].
_target_: morphotex.learners.ColumnSelector
names: "*"
exclude: []
