//! A loopback HTTP server that misbehaves on request.
