"""Steps, procedures, data sets and the pools made from them."""
