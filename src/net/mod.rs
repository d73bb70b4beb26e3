//! HTTP and file downloads.
