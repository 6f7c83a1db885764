# BCCD blood smears with Pascal VOC boxes of WBC, RBC and Platelets; give the folder with --data.
name: bccd
regions: Annotations
positive: WBC
