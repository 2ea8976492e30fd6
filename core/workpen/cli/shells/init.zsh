function _workpen_is_exported {
    [[ ${(tP)1} == *export* ]]
}

function _workpen_after_cd {
    _workpen_leave_if_outside || :  # a failure would stop the user's other hooks
}

autoload -Uz add-zsh-hook
add-zsh-hook chpwd _workpen_after_cd

function _workpen_complete {
    local -a lines before=("${(@Q)words[2,CURRENT-1]}")
    lines=("${(@f)$(@PROGRAM@ _complete -- "${(@)before/#\~\//$HOME/}" "${(Q)PREFIX}" 2>/dev/null)}")
    case $lines[1] in
    files) _files ;;
    folders) _files -/ ;;
    words)
        lines=("${(@)${(@)lines[2,-1]//:/\\:}/$'\t'/:}")
        _describe -V workpen lines
        ;;
    esac
}

if ((!$+functions[compdef])); then
    autoload -Uz compinit && compinit -i
fi
compdef _workpen_complete workpen
