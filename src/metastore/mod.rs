//! PostgreSQL, through psql.
