#!/bin/sh
# ccache runs the compiler through this. It makes the paths in the debug information relative to
# the top of the source tree, so that an object is right in every tree that gets it from the cache.
# ccache also sends here what it does not cache, such as links and `ar`. Those run as they are.
case " $* " in
  *" -o "*" -c "* | *" -c "*"-o "*) ;;
  *) exec "$@" ;;
esac
cd -P . || exit
case $PWD/ in
  "$BUILDALL_SOURCE_TREE"/*) ;;
  *) exec "$@" ;;
esac
here=.${PWD#"$BUILDALL_SOURCE_TREE"}
# The compiler records $PWD. A map of the tree's own path would also match /tree-other.
export PWD=/proc/self/cwd
exec "$@" "-fdebug-prefix-map=$BUILDALL_SOURCE_TREE/=./" "-fdebug-prefix-map=$PWD=$here"
