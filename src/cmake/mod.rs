//! A CMake tree: its cache, its targets and tests, the logs of make and ninja, and ccache.
