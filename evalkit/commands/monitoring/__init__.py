"""The parts of `monitor`: what it watches, what it sees, and how it judges that."""
