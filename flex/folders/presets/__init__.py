"""The presets of a folder cell, and the code graph behind them."""
