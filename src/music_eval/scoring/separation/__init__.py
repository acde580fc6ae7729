"""`score-separation`: from folders of stems to a report with the tables of a paper."""
