"""Files and frames as columns of cells. Nothing here knows what a column means."""
