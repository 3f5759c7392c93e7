# Runs the user's own ~/.bashrc, then marks each prompt and command. shell-marks.ts explains the marks and the gate.
if ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] < 404)); then
  echo "maestro needs bash 4.4 or later, and this is $BASH_VERSION. Set SHELL to a newer bash, zsh or fish." >&2
  exit 1
fi

__maestro_nonce=$MAESTRO_NONCE __maestro_gate=$MAESTRO_GATE __maestro_bin=$MAESTRO_BIN __maestro_count=0
unset MAESTRO_NONCE MAESTRO_GATE MAESTRO_BIN
command -p mkfifo -m 600 "$__maestro_gate"

# Defined before the user's aliases, which would otherwise be expanded in them.
__maestro_output_ends() {
  __maestro_status=$?
  builtin printf '\e]133;Z;maestro=%s\a' "$__maestro_nonce" >/dev/tty
  return "$__maestro_status"
} 2>/dev/null

__maestro_prompt() {
  local status=${__maestro_status:-$?} opened IFS=$' \t\n'
  __maestro_status=
  if ((__maestro_count++)); then
    builtin printf '\e]133;D;%s;maestro=%s;%s;%s\a' \
      "$status" "$__maestro_nonce" "$__maestro_count" "${PWD//[[:cntrl:]]/}" >/dev/tty
    while builtin read -r opened && [[ $opened != "$__maestro_count" ]]; do :; done <"$__maestro_gate"
  fi
  # Themes rebuild the prompts before each command.
  local tail=";maestro=$__maestro_nonce\\a"
  [[ ${PS0-} == *"$tail"* ]] || PS0="${PS0-}\\e]133;C$tail"
  [[ ${PS1-} == *"$tail"* ]] || PS1="${PS1-}\\[\\e]133;B$tail\\]"
  [[ ${PS2-} == *"$tail"* ]] || PS2="${PS2-}\\[\\e]133;P;\$((__maestro_lines += 1))$tail\\]"
  return "$status"
} 2>/dev/null

__maestro_install() {
  [[ :$PATH: == *":$__maestro_bin:"* ]] || PATH=$__maestro_bin:$PATH
  __maestro_lines=0
  if ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 501)); then
    # A later PROMPT_COMMAND=... overwrites element 0 only, and the shell still reaches the gate.
    PROMPT_COMMAND[0]="__maestro_output_ends && :"$'\n'"${PROMPT_COMMAND[0]-}"
    PROMPT_COMMAND+=('__maestro_prompt && :')
  else
    PROMPT_COMMAND="__maestro_output_ends && :"$'\n'"${PROMPT_COMMAND-}"$'\n''__maestro_prompt && :'
  fi
  # Shells started from this one must not inherit calls to functions that they lack.
  export -n PROMPT_COMMAND PS0 PS1 PS2
}

if [[ -r ~/.bashrc ]]; then builtin source ~/.bashrc; fi
__maestro_install
