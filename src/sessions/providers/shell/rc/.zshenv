# Hands start-up back to the user's own files, then marks each prompt and command. shell-marks.ts explains the marks
# and the gate.
if [[ -n ${MAESTRO_ZDOTDIR-} ]]; then ZDOTDIR=$MAESTRO_ZDOTDIR; else unset ZDOTDIR; fi

typeset -g __maestro_nonce=$MAESTRO_NONCE __maestro_gate=$MAESTRO_GATE __maestro_bin=$MAESTRO_BIN
typeset -gi __maestro_count=0 __maestro_lines=0
unset MAESTRO_ZDOTDIR MAESTRO_NONCE MAESTRO_GATE MAESTRO_BIN
command -p mkfifo -m 600 $__maestro_gate

__maestro_mark() {
  builtin print -rn -- $'\e]133;'"$1;maestro=$__maestro_nonce${2-}"$'\a' >/dev/tty
}

__maestro_preexec() {
  __maestro_mark C
}

__maestro_precmd() {
  local code=$? opened
  emulate -L zsh
  __maestro_mark "D;$code" ";$((++__maestro_count));${PWD//[[:cntrl:]]/}"
  while builtin read -r opened && [[ $opened != $__maestro_count ]]; do :; done <$__maestro_gate
}

__maestro_editing() {
  case $CONTEXT in
    start) __maestro_mark B ;;
    cont) __maestro_mark "P;$((++__maestro_lines))" ;;
  esac
}

__maestro_install() {
  emulate -L zsh
  (( ${path[(Ie)$__maestro_bin]} )) || path=($__maestro_bin $path)
  typeset -ga preexec_functions precmd_functions
  preexec_functions+=(__maestro_preexec)
  precmd_functions+=(__maestro_precmd)
  # zsh prints this, and a row of spaces, before any hook runs.
  typeset -g PROMPT_EOL_MARK=$'%{\e]133;Z;maestro='$__maestro_nonce$'\a%}'"${PROMPT_EOL_MARK-%B%S%#%s%b}"
  zmodload zsh/zle
  autoload -Uz add-zle-hook-widget
  add-zle-hook-widget line-init __maestro_editing
}

# Runs just before the first prompt, so after every file of the user's, and none of them can unhook it.
zmodload zsh/sched
sched +0 __maestro_install

if [[ -r ${ZDOTDIR:-$HOME}/.zshenv ]]; then builtin source ${ZDOTDIR:-$HOME}/.zshenv; fi
