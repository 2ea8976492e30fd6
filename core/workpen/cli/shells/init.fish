# workpen for fish. _workpen_undo holds the commands that put the shell's variables back as they
# were before it entered the workspace in _workpen_top.

function workpen --description 'An isolated working directory for each coding agent'
    set -l skip
    for word in $argv
        if test -n "$skip"
            set skip
        else if test "$word" = -C
            set skip 1
        else if test "$word" = cd
            _workpen_cd $argv
            return
        else if not string match -q -- '-*' "$word"
            break
        end
    end
    @PROGRAM@ $argv
    set -l result $status
    _workpen_home_if_removed
    return $result
end

function _workpen_home_if_removed
    if test -n "$_workpen_top"; and not test -d "$_workpen_top"
        _workpen_go "$WORKPEN_SOURCE" ''
    end
end

function _workpen_cd
    _workpen_home_if_removed
    # fish has no subshell, so the variables are put back only for as long as workpen runs.
    set -l redo (_workpen_save $_workpen_names)
    printf '%s\n' $_workpen_undo | source
    set -l answer (_WORKPEN_SHELL=fish @PROGRAM@ $argv)
    set -l result $status
    printf '%s\n' $redo | source
    if test $result -ne 0
        return $result
    else if string match -q -- '_workpen_go *' "$answer[1]"
        printf '%s\n' $answer | source
    else
        printf '%s\n' $answer
    end
end

# Prints the commands that give these variables their present values. Only global ones are ever
# set, which hide a universal one without changing it.
function _workpen_save
    for _workpen_name in $argv
        if not set -qg $_workpen_name
            echo "set -eg $_workpen_name"
        else if set -qgx $_workpen_name
            echo "set -gx $_workpen_name" (string escape -- $$_workpen_name)
        else
            echo "set -gu $_workpen_name" (string escape -- $$_workpen_name)
        end
    end
end

# _workpen_go FOLDER TOP [VARIABLE VALUE]...
function _workpen_go
    _workpen_leave
    cd $argv[1]; or return
    set -g _workpen_top $argv[2]
    set -e argv[1..2]
    while set -q argv[1]
        set -ga _workpen_names $argv[1]
        set -ga _workpen_undo (_workpen_save $argv[1])
        set -gx $argv[1] $argv[2]
        set -e argv[1..2]
    end
    return 0
end

function _workpen_leave
    printf '%s\n' $_workpen_undo | source
    set -eg _workpen_undo _workpen_names _workpen_top
end

function _workpen_leave_if_outside --on-variable PWD
    test -n "$_workpen_top"; or return 0
    set -l top (string escape --style=regex -- "$_workpen_top/")
    string match -qr -- "^$top" "$PWD/" (pwd -P)/; or _workpen_leave
end

function _workpen_complete
    set -l before (commandline -opc | string replace -r '^~/' "$HOME/")
    set -l start (commandline -ct)
    set -l lines (@PROGRAM@ _complete -- $before[2..-1] "$start" 2>/dev/null)
    switch "$lines[1]"
        case files
            __fish_complete_path "$start"
        case folders
            __fish_complete_directories "$start"
        case words
            string join \n -- $lines[2..-1]
    end
end

complete --erase --command workpen
complete --command workpen --no-files --keep-order --arguments '(_workpen_complete)'
