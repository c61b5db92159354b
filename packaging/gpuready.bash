# shellcheck shell=bash
# Completion for bash. The words come from gpuready's own help, so they are never out of date.
_gpuready() {
  local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} commands command=check choices=
  local program=${1/#\~\//$HOME/}
  commands=$("$program" --help | sed -n '/^Examples/q; s/^  \([a-z]*\)   *[A-Z].*/\1/p')
  if ((COMP_CWORD > 1)) && grep -qxF -- "${COMP_WORDS[1]}" <<<"$commands"; then command=${COMP_WORDS[1]}; fi
  if [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *" -- "* ]]; then
    [[ $previous != -- ]] || mapfile -t COMPREPLY < <(compgen -c -- "$word")
    return
  elif [[ $word == -* ]]; then
    choices=$("$program" "$command" --help | sed '/^Example/q' | grep -oE -- '^ {2,10}(-., *)?(--[a-z-]+,? ?)+' | grep -oE -- '--[a-z-]+')
  elif [[ $previous == --format || $previous == --require ]]; then
    choices=$("$program" "$command" --help | sed -n "s/.*$previous \[*\([a-z|]*\).*/\1/p" | tr '|' ' ')
  elif [[ $command == explain ]]; then
    choices=$("$program" explain | sed -n 's/^  \([a-z0-9-]\{1,\}\) .*/\1/p')
  elif ((COMP_CWORD == 1)); then
    choices=$commands
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
  if [[ $word != -* && $previous != --format && $previous != --require ]]; then
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$word")
  fi
}
complete -o filenames -o default -F _gpuready gpuready
