# The program knows its own commands. The last line of its answer is :0 if a file's name may follow.
function __berth_complete
    set -l typed (commandline -ct)
    set -l words (commandline -opc)
    set -l lines (berth __complete $words[2..-1] "$typed" 2>/dev/null)
    set -l flag (string match -r -- '^--[^=]*=' "$typed")
    if test "$lines[-1]" = :0
        set lines (__fish_complete_path (string replace -- "$flag" '' "$typed"))
    else
        set -e lines[-1]
    end
    string join \n -- "$flag"$lines
end

complete -c berth -f -a '(__berth_complete)'
