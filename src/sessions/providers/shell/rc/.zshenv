# Hands start-up back to the user's own files, then marks each prompt and command. shell-marks.ts explains the marks
# and the gate. A shell that `exec` has started has read its own files, and sources this with: nonce, gate, bin folder,
# its pid.
if (( $# )); then
  [[ ${4-} == $$ ]] || return
  typeset -g __maestro_nonce=$1 __maestro_gate=$2 __maestro_bin=$3
else
  if [[ -n ${MAESTRO_ZDOTDIR-} ]]; then ZDOTDIR=$MAESTRO_ZDOTDIR; else unset ZDOTDIR; fi
  typeset -g __maestro_nonce=$MAESTRO_NONCE __maestro_gate=$MAESTRO_GATE __maestro_bin=$MAESTRO_BIN
  unset MAESTRO_ZDOTDIR MAESTRO_NONCE MAESTRO_GATE MAESTRO_BIN
  command -p mkfifo -m 600 $__maestro_gate
fi

# __maestro_owed: a line has been read, and the shell has yet to stop at the gate for it.
typeset -gi __maestro_count=0 __maestro_lines=0 __maestro_owed=0

__maestro_mark() {
  builtin print -rn -- $'\e]133;'"$1;maestro=$__maestro_nonce${2-}"$'\a' >/dev/tty
}

__maestro_preexec() {
  # A sourced file may take out every hook at once, but not this.
  [[ ${3-} != *(source |. )* ]] || sched +0 '__maestro_resume && :'
  __maestro_owed=1
  __maestro_mark C
}

__maestro_finish() {
  emulate -L zsh
  local opened
  __maestro_hook
  [[ ${(%):-%j} == 0 ]] || __maestro_mark J
  __maestro_mark "D;$1" ";$((++__maestro_count));${PWD//[[:cntrl:]]/}"
  __maestro_owed=0
  while builtin read -r opened && [[ $opened != $__maestro_count ]]; do :; done <$__maestro_gate
  __maestro_announce
}

# With no line editor, no widget marks the prompt.
__maestro_announce() {
  [[ -o zle ]] || { __maestro_mark L; __maestro_mark A }
}

__maestro_precmd() {
  __maestro_finish $?
}

__maestro_resume() {
  local code=$?
  if (( __maestro_owed )) && ! zle; then __maestro_finish $code; fi
  return $code
}

__maestro_editing() {
  case $CONTEXT in
    start)
      # Ctrl-C in a hook of the user's skips ours. The exit code is then in the Z mark.
      (( ! __maestro_owed )) || __maestro_finish ''
      __maestro_owed=1
      if [[ -n $BUFFER ]]; then __maestro_mark F; else __maestro_mark B; fi
      ;;
    cont) __maestro_mark "P;$((++__maestro_lines))" ;;
  esac
}

# Puts back whatever is missing. Themes rebuild the prompt before each command.
__maestro_hook() {
  emulate -L zsh
  local tail=";maestro=$__maestro_nonce"$'\a%}' end=$'%{\e]133;B\a%}'
  typeset -ga preexec_functions precmd_functions
  preexec_functions=(${preexec_functions:#__maestro_preexec} __maestro_preexec)
  precmd_functions=(${precmd_functions:#__maestro_precmd} __maestro_precmd)
  # zsh prints this, and a row of spaces, before any hook runs.
  [[ $PROMPT_EOL_MARK == *$tail* ]] || typeset -g PROMPT_EOL_MARK=$'%{\e]133;Z;%?'$tail${PROMPT_EOL_MARK-%B%S%#%s%b}
  [[ $SPROMPT == *$tail* ]] || SPROMPT+=$'%{\e]133;Q'$tail
  # Only tells the screen where the prompt ends, also when it is redrawn.
  [[ $PS1 == *$end* ]] || PS1+=$end
  [[ ! -o zle || $widgets[zle-line-init] == user:azhw:* && -n $widgets[__maestro_editing] ]] ||
    add-zle-hook-widget line-init __maestro_editing
}

__maestro_install() {
  emulate -L zsh
  (( ${path[(Ie)$__maestro_bin]} )) || path=($__maestro_bin $path)
  zmodload zsh/zle zsh/zleparameter
  autoload -Uz add-zle-hook-widget
  __maestro_hook
  __maestro_mark 'S;zsh'
}

zmodload zsh/sched
if (( $# )); then
  __maestro_install
else
  # Runs just before the first prompt, so after every file of the user's, and none of them can unhook it.
  sched +0 '__maestro_install; __maestro_announce'
  if [[ -r ${ZDOTDIR:-$HOME}/.zshenv ]]; then builtin source ${ZDOTDIR:-$HOME}/.zshenv; fi
fi
