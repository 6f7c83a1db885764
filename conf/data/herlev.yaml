# The Herlev Pap-smear cells with masks, grouped by the field that each was cut from; --data is their folder.
name: herlev
masks: "{stem}-d.bmp"
group_pattern: '(?:^|/)(\d+)-[^/]*$'
