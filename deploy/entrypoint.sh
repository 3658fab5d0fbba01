#!/bin/sh
set -eu
# numba reads a cache only from a folder that it can write to, and the image may be read-only.
cp -R "$(dirname "$0")/kernel/." "$NUMBA_CACHE_DIR"
exec streamnb "$@"
