#compdef berth

# The program knows its own commands. The last line of its answer is :0 if a file's name may follow.
local -a lines offers
lines=("${(@f)$(${~words[1]} __complete "${(@)words[2,CURRENT]}" 2>/dev/null)}")
compset -P '--*='
if [[ $lines[-1] == :0 ]]; then
  _files
else
  offers=("${(@)${(@)lines[1,-2]}/$'\t'/:}")
  _describe berth offers
fi
