# The program knows its own commands. The last line of its answer is :0 if a file's name may follow.
_berth() {
  local lines
  mapfile -t lines < <("$1" __complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
  COMPREPLY=()
  ((${#lines[@]} > 0)) || return
  [[ ${lines[-1]} != :0 ]] || compopt -o default
  unset 'lines[-1]'
  COMPREPLY=("${lines[@]%%$'\t'*}")
}

complete -F _berth berth
