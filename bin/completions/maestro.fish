# Completions for maestro in fish.
function __maestro_complete
    set -l before (commandline -opc)
    set -e before[1]
    set -l typed (commandline -ct)
    set -l current (string unescape -- "$typed")
    set -l lines (command maestro __complete fish $before "$current" 2>/dev/null)
    set -l path (string replace -r -- '^--[^=]*=' '' "$typed")
    switch "$lines[1]"
        case files
            __fish_complete_path (string unescape -- "$path")
        case folders
            __fish_complete_directories "$path"
        case words
            set -e lines[1]
            string join \n -- $lines
    end
end

complete -c maestro -f -a '(__maestro_complete)'
