# The eight attributes of the UCI kidney table that Satukumati, Satla and Kogila (2019) conclude with.
_target_: morphotex.learners.ColumnSelector
names: [sg, al, sc, hemo, pcv, wbcc|wc, rbcc|rc, htn]
exclude: []
