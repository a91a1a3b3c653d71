# Runs the marked parts of a rewritten script, which is $0. The arguments are top|functions and then SCOPE:ARMS:NAME
# for each scope. A scope is the top level (0) or a function. An arm is one way through a branch, written FIRST-END:
# its own number and those of the arms within it. It is empty if it is not aimed at. Visits are files, since many arms lie
# in subshells.

__max_passes=12 __max_turns=24 __max_sleeps=10
__visits=/tmp/.arms __scope= __sleeps=0
declare -A __turns=()

# Takes a scope and an arm.
__holds_something_new() {
  local __arm
  for ((__arm = ${2%-*}; __arm < ${2#*-}; __arm++)); do
    [[ -e $__visits.$1.$__arm ]] || return 0
  done
  return 1
}

# Takes a scope, the position of the arm that the script would take, and the arms. Sets __chosen.
__choose() {
  local __own=$1 __position=0 __arm __deeper= __fresh=
  __chosen=$2
  shift 2
  [[ $__scope == "$__own" ]] || return 0
  for __arm; do
    if [[ ${__arm%-*} != "${__arm#*-}" && ! -e $__visits.$__own.${__arm%-*} ]]; then
      [[ -n $__fresh && $__position != "$__chosen" ]] || __fresh=$__position
    elif [[ -z $__deeper ]] && __holds_something_new "$__own" "$__arm"; then
      __deeper=$__position
    fi
    ((++__position))
  done
  __chosen=${__fresh:-${__deeper:-$__chosen}}
  __arm=${__chosen:+${*:__chosen+1:1}}
  [[ ${__arm%-*} == "${__arm#*-}" ]] || : >"$__visits.$__own.${__arm%-*}"
}

# Follows a condition, and stands in for its status. Takes a scope and the arms for success and failure.
__branch() {
  __choose "$1" $(($? != 0)) "$2" "$3"
  return "$__chosen"
}

# The same for a loop. Takes the status that goes on, a scope and the body's arm.
__repeats() {
  local __goes_on=$((($? != 0) == $1)) __turn=$((++__turns[$2$3]))
  if [[ $__scope == "$2" ]] && ((__turn <= __max_turns)) && __holds_something_new "$2" "$3"; then
    __choose "$2" 0 "$3"
    return "$1"
  fi
  return $((__goes_on && __turn <= 2 ? $1 : !$1))
}

# Goes before the word of a `case`, and makes it match the item that is forced. Takes a scope and the arms.
__case() {
  __choose "$1" "" "${@:2}"
  printf %s "${__chosen:+@$__chosen@}"
}

__is_forcing() { [[ $__scope == "$1" ]]; }

# Nothing may end, replace or stall a pass.
exit() { return "${1:-0}"; }
exec() { "$@"; }
kill() { :; }
wait() { :; }
sleep() { ((++__sleeps <= __max_sleeps)) || builtin exit; }

# Takes a scope, how many arms it has, and a command.
__force() {
  local __own=$1 __arms=$2 __pass __before __after
  shift 2
  for ((__pass = 0; __pass < __max_passes; __pass++)); do
    __before=("$__visits".*)
    (__scope=$__own && "$@" sample sample sample)
    __after=("$__visits".*)
    __holds_something_new "$__own" "0-$__arms" && [[ ${__before[*]} != "${__after[*]}" ]] || return 0
  done
}

__part=$1 __scopes=("${@:2}")
IFS=: read -r __own __arms __name <<<"$2"
[[ $__part == top ]] && __force 0 "$__arms" source "$0"
if ((${#__scopes[@]} > 1)); then
  source "$0" sample sample sample
  for __entry in "${__scopes[@]:1}"; do
    IFS=: read -r __own __arms __name <<<"$__entry"
    __force "$__own" "$__arms" "$__name"
  done
fi
builtin exit 0
