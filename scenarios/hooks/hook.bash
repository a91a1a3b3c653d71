# Reports what bash does without a system call: the variables that a skill reads and the lines that it runs.
# It reports by looking up paths that the tracer treats as messages, and uses only builtins.

# For each command that has run, the path to look up as its label. It is empty for one that is not the skill's.
declare -A __hook_labels=()

# Takes the command's file, its line, and the last argument of the command before, which must stay in $_.
__hook_first_sight() {
  local __text=$BASH_COMMAND __name __key="$1:$2:${#BASH_COMMAND}"
  __hook_labels[$__key]=
  [[ $1 == /skill/* ]] || return 0
  __hook_labels[$__key]=/.label/${1#/skill/}:$2
  [[ -e ${__hook_labels[$__key]} || -e "/.note/line $2 ${1#/skill/}" ]] || :
  # Quoted text is not expanded. Matching is by pattern, since a regular expression would clobber BASH_REMATCH.
  while [[ $__text == *\'*\'* ]]; do __text=${__text%%\'*}${__text#*\'*\'}; done
  __text=${__text//\\\$/}
  while [[ $__text == *\$* ]]; do
    __text=${__text#*\$}
    __name=${__text#\{}
    if [[ $__name == \!* ]]; then
      __name=${__name#\!}
      __name=${__name%%[^A-Za-z0-9_]*}
      [[ $__name == [A-Za-z_]* && $__name != __* ]] && __name=${!__name-}
    fi
    __name=${__name%%[^A-Za-z0-9_]*}
    [[ $__name == [A-Z]* && $__hook_inherited == *" $__name "* && -e "/.note/variable $__name" ]] || :
  done
  return 0
}

__hook_inherited=" ${!A*} ${!B*} ${!C*} ${!D*} ${!E*} ${!F*} ${!G*} ${!H*} ${!I*} ${!J*} ${!K*} ${!L*} ${!M*}"
__hook_inherited+=" ${!N*} ${!O*} ${!P*} ${!Q*} ${!R*} ${!S*} ${!T*} ${!U*} ${!V*} ${!W*} ${!X*} ${!Y*} ${!Z*} "
set -o functrace
# bash copies a function at each call, which a loop would pay for. No label exists, so only a new command calls it.
trap '[[ ! -e ${__hook_labels[${BASH_SOURCE-}:$LINENO:${#BASH_COMMAND}]-/dev/null} ]]'\
' || __hook_first_sight "${BASH_SOURCE-}" "$LINENO" "$_"' DEBUG
