# Every notebook on data/sample, with small models.
sample: true
model: distilbert/distilbert-base-uncased
causal_model: distilbert/distilgpt2
combined_causal_model: distilbert/distilgpt2
combined_masked_model: distilbert/distilbert-base-uncased
variants: true
sweep: true
sides: both
