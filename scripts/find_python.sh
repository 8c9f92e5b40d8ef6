#!/bin/sh
# Prints a working Python of the given version: each bpy wheel is built for exactly one.
for candidate in "python$1" python3 "${PYENV_ROOT:-$HOME/.pyenv}"/versions/"$1".*/bin/python \
  "$(uv python find "$1" 2>/dev/null)"; do
  if "$candidate" -c "import ensurepip, sys; sys.exit(not sys.version.startswith('$1.'))" 2>/dev/null
  then
    echo "$candidate"
    exit
  fi
done
exit 1
