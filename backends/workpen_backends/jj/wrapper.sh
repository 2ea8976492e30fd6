#!/bin/sh
# Comes first on a workspace's PATH. All workspaces share one operation log, so these commands
# would take back what the user or another agent has done last.
case "$PWD/" in "$WORKPEN_PATH"/*)
    case "$1 $2" in "undo "* | "redo "* | "op restore" | "operation restore")
        echo "workpen: in a workspace, that could undo other people's operations." >&2
        echo "Find your own in \`jj op log\`, and run: jj op revert ID" >&2
        exit 1
    esac
esac

set -f
IFS=:
for folder in $PATH; do
    # Another workspace's copy of this script may be there too, and each has a record above it.
    if [ -f "$folder/jj" ] && [ -x "$folder/jj" ] && [ ! -e "$folder/../record.json" ]; then
        exec "$folder/jj" "$@"
    fi
done
echo "workpen: jj is not on PATH" >&2
exit 127
