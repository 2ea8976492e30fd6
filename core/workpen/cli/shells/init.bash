function _workpen_is_exported {
    [[ $(declare -p "$1") =~ ^declare\ -[A-Za-z]*x ]]
}

# bash has no hook for a change of directory, so the next prompt notices one.
if [[ ${PROMPT_COMMAND[*]-} != *_workpen_leave_if_outside* ]]; then
    PROMPT_COMMAND=_workpen_leave_if_outside${PROMPT_COMMAND:+$'\n'$PROMPT_COMMAND}
fi

function _workpen_complete {
    local kind line words=() typed=${COMP_LINE:0:COMP_POINT}
    # COMP_WORDS would split --base=main and main@origin, and bash replaces only the last piece.
    read -a words <<<"$typed"
    [[ $typed == *[[:space:]] && $typed != *\\? ]] && words+=('')
    words=("${words[@]/#\~\//$HOME/}")
    local start=${words[${#words[@]} - 1]}
    local kept=${start%"$2"}
    COMPREPLY=()
    {
        read -r kind
        while IFS=$'\t' read -r line _; do
            printf -v line %q "${line#"$kept"}"
            COMPREPLY+=("$line")
        done
    } < <(@PROGRAM@ _complete -- "${words[@]:1}" 2>/dev/null)
    case $kind in
    files) compopt -o default ;;
    folders) compopt -o dirnames ;;
    esac
}

complete -F _workpen_complete workpen
