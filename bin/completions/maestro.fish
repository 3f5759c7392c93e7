# Completions for maestro in fish.
function __maestro_complete
    set -l before (commandline -opc)
    set -e before[1]
    set -l typed (commandline -ct)
    set -l current (string unescape -- "$typed")
    set -l lines (command maestro __complete fish $before "$current" 2>/dev/null)
    switch "$lines[1]"
        case files
            # fish completes files for a command that it does not know.
            complete -C "__maestro_any_file $typed"
        case folders
            __fish_complete_directories "$typed"
        case words
            set -e lines[1]
            string join \n -- $lines
    end
end

complete -c maestro -f -a '(__maestro_complete)'
