"""Read models.yaml into members: plain, checked data from which estimators are built."""
