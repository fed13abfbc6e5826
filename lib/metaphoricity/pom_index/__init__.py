"""Study 2: a verb's Potential of Metaphoricity (POM)."""
