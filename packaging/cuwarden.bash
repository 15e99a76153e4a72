# shellcheck shell=bash
# Completion for cuwarden. Flags and their values are read from its --help, which comes from the
# table of options.

_cuwarden_offer() {
    mapfile -t COMPREPLY < <(compgen "$@")
}

_cuwarden_offer_files() {
    compopt -o filenames 2>/dev/null
    _cuwarden_offer "$@"
}

# Usage: HELP FORM WORD, where FORM is such as PATH or auto|on|off.
_cuwarden_offer_values() {
    local help=$1 form=$2 word=$3 last=${3##*,}
    case $form in
    PATH) _cuwarden_offer_files -f -- "$word" ;;
    KINDS) _cuwarden_offer -P "${word%"$last"}" -W "${help##*of:}" -- "$last" ;;
    FORMAT) _cuwarden_offer -W "$(sed -n '/^Formats:/,/^$/s/^  \([a-z]*\).*/\1/p' <<<"$help")" -- "$word" ;;
    *'|'*) _cuwarden_offer -W "${form//|/ }" -- "$word" ;;
    esac
}

_cuwarden() {
    local word=$2 command=${COMP_WORDS[1]} help flags form='' i
    COMPREPLY=()
    if ((COMP_CWORD == 1)); then
        _cuwarden_offer -W 'run report --help --version' -- "$word"
        return
    fi
    help=$("${1/#\~\//$HOME/}" "$command" --help 2>/dev/null) || return
    flags=$(sed -n 's/^  \(-., \)\{0,1\}\(--[^ ]*\).*/\2/p' <<<"$help")

    # `form` is that of the value that comes next. bash makes a word of each "=".
    for ((i = 2; i < COMP_CWORD; i++)); do
        case ${COMP_WORDS[i]} in
        =) ;;
        --) break ;;
        -*)
            form=$(awk -F= -v flag="${COMP_WORDS[i]/#-o/--output}" '$1 == flag { print $2 }' <<<"$flags")
            [[ $form != '0|1' || ${COMP_WORDS[i + 1]} == = ]] || form=''
            ;;
        *)
            [[ $command == report || $form || ${COMP_WORDS[i - 1]} == = ]] || break
            form=''
            ;;
        esac
    done

    if ((i < COMP_CWORD)); then
        if [[ ${COMP_WORDS[i]} == -- ]] && ((i + 1 == COMP_CWORD)); then
            _cuwarden_offer_files -c -- "$word"
        else
            _cuwarden_offer_files -f -- "$word"
        fi
    elif [[ $form ]]; then
        _cuwarden_offer_values "$help" "$form" "${word#=}"
    elif [[ $word == -* ]]; then
        # shellcheck disable=SC2001 # on each line
        _cuwarden_offer -W "$(sed 's/=.*/=/' <<<"$flags")" -- "$word"
        [[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace 2>/dev/null
    elif [[ $command == report ]]; then
        _cuwarden_offer_files -f -- "$word"
    else
        _cuwarden_offer_files -c -- "$word"
    fi
    return 0
}

complete -F _cuwarden cuwarden
