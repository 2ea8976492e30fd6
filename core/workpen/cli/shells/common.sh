# workpen for bash and zsh. _workpen_undo holds the commands that put the shell's variables back
# as they were before it entered the workspace in _workpen_top.

function workpen {
    local _workpen_word _workpen_skip= _workpen_result=0
    for _workpen_word in "$@"; do
        if [[ -n $_workpen_skip ]]; then
            _workpen_skip=
        elif [[ $_workpen_word == -C ]]; then
            _workpen_skip=1
        elif [[ $_workpen_word == cd ]]; then
            _workpen_cd "$@"
            return
        elif [[ $_workpen_word != -* ]]; then
            break
        fi
    done
    @PROGRAM@ "$@" || _workpen_result=$?
    _workpen_home_if_removed
    return $_workpen_result
}

function _workpen_home_if_removed {
    if [[ -n ${_workpen_top-} && ! -d $_workpen_top ]]; then
        _workpen_go "${WORKPEN_SOURCE:-$HOME}" ''
    fi
}

function _workpen_cd {
    local _workpen_answer
    _workpen_home_if_removed
    # In a subshell, so that a failure leaves this shell as it is.
    _workpen_answer=$(_workpen_leave; _WORKPEN_SHELL=@SHELL@ @PROGRAM@ "$@") || return
    if [[ $_workpen_answer == '_workpen_go '* ]]; then
        eval "$_workpen_answer"
    else
        printf '%s\n' "$_workpen_answer"
    fi
}

# _workpen_go FOLDER TOP [VARIABLE VALUE]...
function _workpen_go {
    local _workpen_old
    _workpen_leave
    builtin cd -- "$1" || return
    _workpen_top=$2
    shift 2
    while (($#)); do
        if eval "[[ -z \${$1+set} ]]"; then
            _workpen_undo+="unset $1;"
        else
            eval "printf -v _workpen_old %q \"\$$1\""
            if _workpen_is_exported "$1"; then
                _workpen_undo+="export $1=$_workpen_old;"
            else
                _workpen_undo+="unset $1; $1=$_workpen_old;"
            fi
        fi
        export "$1=$2"
        shift 2
    done
}

function _workpen_leave {
    eval "${_workpen_undo-}"
    _workpen_undo= _workpen_top=
}

function _workpen_leave_if_outside {
    local _workpen_result=$?
    if [[ -n ${_workpen_top-} && $PWD/ != "$_workpen_top"/* ]]; then
        [[ $(pwd -P)/ == "$_workpen_top"/* ]] || _workpen_leave
    fi
    return $_workpen_result
}
