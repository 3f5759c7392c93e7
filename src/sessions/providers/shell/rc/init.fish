# Runs after the user's own files, and marks each prompt and command. shell-marks.ts explains the marks and the gate.
# A shell that `exec` has started sources this with: nonce, gate, bin folder, its pid.
if set -q argv[1]
    test "$argv[4]" = $fish_pid; or return
else
    set argv $MAESTRO_NONCE $MAESTRO_GATE $MAESTRO_BIN
    set -e MAESTRO_NONCE MAESTRO_GATE MAESTRO_BIN MAESTRO_INIT
    command mkfifo -m 600 $argv[2]
end
set -g __maestro_nonce $argv[1]
set -g __maestro_gate $argv[2]
set -g __maestro_count 0
contains -- $argv[3] $PATH; or set -gx PATH $argv[3] $PATH

function __maestro_mark --argument-names mark tail
    builtin printf '\e]133;%s;maestro=%s%s\a' $mark $__maestro_nonce "$tail"
end

function __maestro_finish --argument-names code
    set -g __maestro_count (math $__maestro_count + 1)
    jobs --query; and __maestro_mark J
    __maestro_mark "D;$code" ";$__maestro_count;"(string replace -ar '[[:cntrl:]]' '' -- $PWD | string join '')
    while read --local opened; and test "$opened" != $__maestro_count
    end <$__maestro_gate
end

function __maestro_preexec --on-event fish_preexec
    __maestro_mark C
end

# This fires after `exit` too, so only the next prompt shows that the command is over and the shell is not.
function __maestro_postexec --on-event fish_postexec
    set -g __maestro_status $status
    __maestro_mark Z
end

# Handlers run in the order of their definition, and what the user's print is no part of a command's output.
for __maestro_name in (functions --handlers-type generic | string replace -rf '^fish_postexec (?!__maestro)' '')
    functions $__maestro_name | source
end
set -e __maestro_name

function __maestro_cancel --on-event fish_cancel
    __maestro_finish 130
    __maestro_mark A
end

# fish keeps a line that it cannot run in the editor, with no event. So our own key looks first.
function __maestro_submit
    commandline --is-valid
    set -l verdict $status
    # It takes a final backslash for a mistake.
    test $verdict = 1; and string match -qr '(?<!\\\\)(\\\\\\\\)*\\\\$' -- (commandline)[-1]; and set verdict 2
    switch $verdict
        case 1
            # eval reports the error as a command's output.
            commandline --replace -- "builtin eval "(commandline | string collect | string escape)
        case 2
            commandline --insert \n
            __maestro_mark "P;"(commandline | count)
            return
    end
    commandline --function execute
end

# Adds the mark that tells the screen where the prompt ends, again if a theme has replaced the function.
function __maestro_mark_prompt
    functions --query fish_prompt; or return
    functions fish_prompt | string match -q '*__maestro_prompt_*'; and return
    # Each copy has a name of its own, because a theme's function may call the one that it replaced.
    set -l own __maestro_prompt_(random)(random)
    functions --copy fish_prompt $own
    function fish_prompt --inherit-variable own
        # fish leaves out a prompt's last newline.
        builtin printf '%s\e]133;B\a' ($own $argv | string collect)
    end
end

function __maestro_prompt --on-event fish_prompt
    if set -q __maestro_status
        __maestro_finish $__maestro_status
        set -e __maestro_status
    end
    for mode in default insert
        bind --mode $mode \c]\r __maestro_submit
    end
    __maestro_mark_prompt
    __maestro_mark A
end

__maestro_mark 'S;fish'
