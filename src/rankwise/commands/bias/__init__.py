"""Whether results on one data set carry over to others."""
