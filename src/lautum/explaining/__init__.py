"""Each row's prediction, split among the user's columns by Shapley values.

They are interventional: a column that is left out takes the values of `background` rows, which are
drawn from the model's `Reference`. A model is a sum over its feature maps, and so are its Shapley
values, so each kind of map has a file with the quickest way to them. `explainer` adds them up.
"""
