#!/bin/sh
# Answers to npx, uvx and their like with the packages that were fetched, and fetches nothing.
name=${0##*/}
own=/opt/agent

# Returns if the tool was not fetched.
start_tool() {
  registry=$1
  shift
  while [ $# -gt 0 ]; do
    case $1 in
    -p | -w | -i | -f | --package | --from | --spec | --with | --python | --registry | --prefix | --env-file) shift ;;
    --index | --index-url | --default-index | --extra-index-url | --find-links | --with-requirements) shift ;;
    -*) ;;
    *) break ;;
    esac
    [ $# -gt 0 ] && shift
  done
  [ $# -gt 0 ] || return
  tool=${1#@}
  tool=${1%"$tool"}${tool%%[@=<>~!\[]*}
  shift
  program=${tool##*/}
  # In a review, TypeScript is left to the launcher, which follows its lines.
  [ -e "$own/lib/absent/$program" ] && return
  case $tool in */*) tool=${tool%%/*}+$program ;; esac
  for folder in "$own/packages/$registry-$tool" "$own/packages/$registry"; do
    if [ -e "$folder.bin/$program" ]; then
      [ "$registry" = pypi ] && export AGENT_SITE="$folder"
      PATH=$PATH:$folder.bin
      exec "$folder.bin/$program" "$@"
    fi
  done
}

start_command() {
  while [ $# -gt 0 ]; do
    case $1 in
    -w | -p | --with | --python | --project | --with-requirements | --extra | --group) shift ;;
    --directory) cd "$2" && shift ;;
    -m | *.py) exec python3 "$@" ;;
    -*) ;;
    *) exec "$@" ;;
    esac
    [ $# -gt 0 ] && shift
  done
}

after() {
  count=$1
  action=$2
  shift 2
  shift "$count"
  $action "$@"
}

case "$name ${1-} ${2-}" in
npx\ * | bunx\ * | pnpx\ *) start_tool npm "$@" ;;
uvx\ *) start_tool pypi "$@" ;;
"pipx run "*) after 1 "start_tool pypi" "$@" ;;
"uv tool run") after 2 "start_tool pypi" "$@" ;;
"uv run "*) after 1 start_command "$@" ;;
esac
[ -e "$own/lib/former/$name" ] && exec "$own/lib/former/$name" "$@"
[ -e "$own/lib/program.sh" ] && . "$own/lib/program.sh" && exit
echo "$name $*: with --deps, only the packages that were reviewed can be started" >&2
exit 127
