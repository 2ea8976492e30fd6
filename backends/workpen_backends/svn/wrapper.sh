#!/bin/sh
# Written by workpen, and first on a workspace's PATH as `svn`. It runs the real svn, but refuses
# a commit from a workspace to anything but that workspace's own branch.

set -f
IFS=:
others=
for folder in $PATH; do
    [ "$folder/svn" -ef "$0" ] || others=$others${others:+:}$folder
done
PATH=$others
unset IFS

# End the script if the path $1 is in a workspace, and not on its own branch.
check() {
    case $1 in /*) folder=$1 ;; *) folder=$PWD/$1 ;; esac
    until [ -d "$folder/" ]; do folder=${folder%/*}; done
    folder=$(cd -P "$folder/" && pwd)
    until [ -f "$folder/.svn/workpen-commits" ]; do
        [ -n "$folder" ] || return 0
        folder=${folder%/*}
    done
    { read -r branch; read -r refusal; } <"$folder/.svn/workpen-commits"
    if [ -n "$branch" ] && [ -z "$externals" ]; then
        url=$(svn info --show-item url -- "$1") || exit
        case $url/ in "$branch"/*) return 0 ;; esac
    fi
    echo "workpen: $refusal" >&2
    exit 1
}

# Check each path that this command would commit. A --targets list counts as the current folder.
check_targets() {
    subcommand= is_value= named= only_paths= externals=
    for word; do [ "$word" != --include-externals ] || externals=yes; done
    for word; do
        if [ -n "$is_value" ]; then
            is_value=
            continue
        fi
        case $only_paths$word in
        --) only_paths=yes ;;
        -h | --help) return ;;
        -[mF] | -[qN][mF] | --message | --file | --depth | --cl | --changelist | --encoding | \
            --editor-cmd | --with-revprop | --username | --password | --config-dir | \
            --config-option | --trust-server-cert-failures | --targets) is_value=yes ;;
        -*) ;;
        *)
            case $subcommand in
            "") subcommand=$word ;;
            commit | ci) named=yes && check "$word" ;;
            esac
            ;;
        esac
    done
    case $subcommand in commit | ci) [ -n "$named" ] || check . ;; esac
}

check_targets "$@"
# The timeout is `CHECKED_TIMEOUT`: it tells the triggers in wc.db that this command was checked.
exec svn --config-option=config:working-copy:busy-timeout=10001 "$@"
