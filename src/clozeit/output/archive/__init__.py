"""The archive for reviewers: a relocatable study, with its software and its results."""
