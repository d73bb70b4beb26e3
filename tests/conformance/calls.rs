//! buildall.sh and buildall side by side.
