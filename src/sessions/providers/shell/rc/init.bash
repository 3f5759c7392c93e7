# Runs the user's own ~/.bashrc, then marks each prompt and command. shell-marks.ts explains the marks and the gate.
# A shell that `exec` has started has read its own files, and sources this with: nonce, gate, bin folder, its pid.
if (($#)); then
  [[ ${4-} == "$$" ]] || return
  __maestro_nonce=$1 __maestro_gate=$2 __maestro_bin=$3 __maestro_count=1
elif ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] < 404)); then
  echo "maestro needs bash 4.4 or later, and this is $BASH_VERSION. Set SHELL to a newer bash, zsh or fish." >&2
  exit 1
else
  __maestro_nonce=$MAESTRO_NONCE __maestro_gate=$MAESTRO_GATE __maestro_bin=$MAESTRO_BIN __maestro_count=0
  unset MAESTRO_NONCE MAESTRO_GATE MAESTRO_BIN
  command -p mkfifo -m 600 "$__maestro_gate"
fi

# The braces keep the calls out of a trace by "set -x", and "&& :" keeps them from ending a shell under "set -e".
__maestro_first='{ __maestro_output_ends && :; } 2>/dev/null'
__maestro_last='{ __maestro_prompt && :; } 2>/dev/null'
# Since 5.1 each element of PROMPT_COMMAND runs, with the command's own $?, and PROMPT_COMMAND=... overwrites only the first.
__maestro_slot=$((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 501 ? 1000 : 0))
__maestro_lines=0

# Defined before the user's aliases, which would otherwise be expanded in them.
__maestro_mark() {
  builtin printf '\e]133;%s;maestro=%s%s\a' "$1" "$__maestro_nonce" "${2-}" >/dev/tty
}

__maestro_output_ends() {
  local status=$?
  ((__maestro_slot)) || __maestro_status=$status
  __maestro_mark Z
  return "$status"
}

# Takes the exit code and the prompt's number, which is 0 for the first.
__maestro_finish() {
  local opened jobs='\j' IFS=$' \t\n'
  [[ -o emacs || -o vi ]] || __maestro_mark L
  [[ $2 != 0 ]] || return 0
  [[ ${jobs@P} == 0 ]] || __maestro_mark J
  __maestro_mark "D;$1" ";$2;${PWD//[[:cntrl:]]/}"
  while builtin read -r opened && [[ $opened != "$2" ]]; do :; done <"$__maestro_gate"
}

__maestro_prompt() {
  local status=${__maestro_status:-$?}
  __maestro_status=
  __maestro_finish "$status" "$((__maestro_count++))"
  __maestro_hook
  return "$status"
}

# Runs in a subshell, from PS1, when PROMPT_COMMAND has lost our hook. Prints what belongs there.
__maestro_late() {
  __maestro_finish "$?" "0$BASHPID"
  builtin printf %s "$__maestro_last"
}

# Puts back whatever is missing. Themes rebuild the prompts before each command.
__maestro_hook() {
  local - tail=";maestro=$__maestro_nonce\\a" late='$({ __maestro_late; } 2>/dev/null)'
  set +u
  # These go first in PS1, where $? is still the command's, inside a mark that means nothing. It must hold no
  # newline: on a resize, bash draws the prompt again from its last one.
  local mend="\\[\\e]133;H;\${PROMPT_COMMAND[__maestro_slot]:=$late}\\a\\]" stand_in="\\[\\e]133;H;$late\\a\\]"
  if [[ ${PROMPT_COMMAND@a} != *r* ]]; then
    [[ $PROMPT_COMMAND == *"$__maestro_first"* ]] || PROMPT_COMMAND=$__maestro_first${PROMPT_COMMAND:+$'\n'}$PROMPT_COMMAND
    [[ ${PROMPT_COMMAND[__maestro_slot]} == *"$__maestro_last"* ]] || PROMPT_COMMAND[__maestro_slot]+=${PROMPT_COMMAND[__maestro_slot]:+$'\n'}$__maestro_last
    [[ $PS1 == *"$mend"* ]] || PS1=$mend$PS1
  elif [[ ${PROMPT_COMMAND[__maestro_slot]} != *"$__maestro_last"* && $PS1 != *"$stand_in"* ]]; then
    PS1=$stand_in${PS1//"$mend"/}
  fi
  [[ $PS0 == *"$tail"* ]] || PS0="$PS0\\e]133;C$tail"
  [[ $PS1 == *"$tail"* ]] || PS1="$PS1\\[\\e]133;B$tail\\]"
  [[ $PS2 == *"$tail"* ]] || PS2="$PS2\\[\\e]133;P;\$((__maestro_lines += 1))$tail\\]"
  # Shells started from this one must not inherit calls to functions that they lack.
  export -n PROMPT_COMMAND PS0 PS1 PS2
}

if ((!__maestro_count)) && [[ -r ~/.bashrc ]]; then builtin source ~/.bashrc; fi

[[ :$PATH: == *":$__maestro_bin:"* ]] || PATH=$__maestro_bin:$PATH
__maestro_hook
__maestro_mark 'S;bash'
# Fires when a sourced file ends, which may have replaced PROMPT_COMMAND and PS1 at once.
[[ $(trap -p RETURN) ]] || trap '{ ((${#BASH_SOURCE[@]})) || __maestro_hook; } 2>/dev/null' RETURN
