"""Steps that make one prediction of several members', and the searches that choose members."""
