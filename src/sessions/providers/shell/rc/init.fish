# Runs after the user's own files, and marks each prompt and command. shell-marks.ts explains the marks and the gate.
set -g __maestro_nonce $MAESTRO_NONCE
set -g __maestro_gate $MAESTRO_GATE
set -g __maestro_count 0
contains -- $MAESTRO_BIN $PATH; or set -gx PATH $MAESTRO_BIN $PATH
set -e MAESTRO_NONCE MAESTRO_GATE MAESTRO_BIN MAESTRO_INIT
command mkfifo -m 600 $__maestro_gate

function __maestro_mark --argument-names mark tail
    builtin printf '\e]133;%s;maestro=%s%s\a' $mark $__maestro_nonce "$tail"
end

function __maestro_finish --argument-names code
    set -g __maestro_count (math $__maestro_count + 1)
    __maestro_mark "D;$code" ";$__maestro_count;"(string replace -ar '[[:cntrl:]]' '' -- $PWD | string join '')
    while read --local opened; and test "$opened" != $__maestro_count
    end <$__maestro_gate
end

function __maestro_preexec --on-event fish_preexec
    __maestro_mark C
end

function __maestro_postexec --on-event fish_postexec
    __maestro_finish $status
end

function __maestro_cancel --on-event fish_cancel
    __maestro_finish 130
    __maestro_mark B
end

# fish keeps a line that it cannot run in the editor, with no event. So our own key looks first.
function __maestro_submit
    commandline --is-valid
    switch $status
        case 1
            # eval reports the error as a command's output.
            commandline --replace -- "eval "(commandline | string collect | string escape)
        case 2
            commandline --insert \n
            __maestro_mark "P;"(commandline | count)
            return
    end
    commandline --function execute
end

function __maestro_prompt --on-event fish_prompt
    for mode in default insert
        bind --mode $mode \c]\r __maestro_submit
    end
    __maestro_mark B
end
