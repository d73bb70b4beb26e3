//! Daemons from a table: starting, stopping, probing, and whose they are.
