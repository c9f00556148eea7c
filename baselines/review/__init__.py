"""The other autoencoders, ensembles and bilingual systems of Sagha et al.'s review."""
