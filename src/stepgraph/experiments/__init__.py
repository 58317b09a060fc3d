"""The tables of the SGAN paper (Chen et al., TPAMI 2024), from any data set."""
