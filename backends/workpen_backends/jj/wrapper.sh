#!/bin/sh
# Comes first on a workspace's PATH, because all workspaces share one operation log.
set -f
IFS=:
jj=
for folder in $PATH; do
    # Another workspace's copy of this script may be there too, and each has `turn` beside it.
    if [ -f "$folder/jj" ] && [ -x "$folder/jj" ] && [ ! -L "$folder/turn" ]; then
        jj=$folder/jj
        break
    fi
done
if [ -z "$jj" ]; then
    echo "workpen: jj is not on PATH" >&2
    exit 127
fi

[ -z "$WORKPEN_INTERNAL" ] || exec "$jj" "$@"
case "$PWD/" in "$WORKPEN_PATH"/*) ;; *) exec "$jj" "$@" ;; esac

# Global options may come before each word of the command.
words=
is_value=
for argument; do
    if [ -n "$is_value" ]; then
        is_value=
        continue
    fi
    case $argument in
    -R | --repository | --at-op | --at-operation | --color | --config | --config-file) is_value=1 ;;
    -*) ;;
    *) words="$words$argument " ;;
    esac
done

case $words in
"undo "* | "redo "* | "op restore "* | "operation restore "*)
    echo "workpen: in a workspace, that could undo other people's operations." >&2
    echo "Find your own in \`jj op log\`, and run: jj op revert ID" >&2
    exit 1
    ;;
"bisect "* | "fix "* | "git "* | "run "* | "util "*)
    exec "$jj" "$@"  # it waits for a server or for other programs, so it must hold up nobody
    ;;
esac

# Take turns with the other workspaces, unless a person may be sitting in a pager or an editor.
# After half a minute, go ahead all the same, as jj itself would.
if [ ! -t 1 ] && command -v flock >/dev/null; then
    flock --close --timeout 30 --conflict-exit-code 99 "${0%/*}/turn" "$jj" "$@"
    status=$?
    [ $status = 99 ] || exit $status
fi
exec "$jj" "$@"
