"""Tables that a result may have beside its values."""
