"""Pure rules: who may do what, and what a batch needs before it commits."""
