# The threshold rule for blue or red Papanicolaou dye, which finds whole cells.
_target_: morphotex.segmentation.DyeThreshold
dye: blue
theta: 20.0
as_printed: false
keep: all
min_area: 0.0003
space:
  dye: choice(blue, red)
  theta: choice(-20.0, 0.0, 5.0, 10.0, 15.0, 20.0, 30.0, 40.0, 60.0, 80.0)
