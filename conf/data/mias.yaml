# mini-MIAS mammograms, with the benign and malignant regions of Info.txt, grouped by patient; give the folder with --data.
name: mias
regions: Info.txt
