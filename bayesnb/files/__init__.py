"""Tables in files, as people save them.

A *source* cuts a file into batches of raw cells. A *reading* turns one column of cells into numbers, levels or text.
For training, a census of all rows chooses each column's reading; for prediction, the model's families do.
"""
