"""The refinement: a small learner on top of the counts, which makes the decision."""
