#compdef maestro
# Completions for maestro in zsh. It works from a folder in fpath, and when sourced after compinit.
_maestro() {
  local -a lines
  local current=${(Q)PREFIX}
  [[ $compstate[quote] == "'" ]] && current=$PREFIX
  lines=("${(@f)$(command maestro __complete zsh "${(@Q)words[2,CURRENT-1]}" "$current" 2>/dev/null)}")
  case $lines[1] in
    files) compset -P 1 '--*='; _files ;;
    folders) compset -P 1 '--*='; _files -/ ;;
    *) lines[1]=(); _describe maestro lines ;;
  esac
}

if [[ $funcstack[1] == _maestro ]]; then _maestro "$@"; else compdef _maestro maestro; fi
