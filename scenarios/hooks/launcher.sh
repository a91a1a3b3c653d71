#!/bin/sh
# Starts a script with whichever runtime is here. Work that is no script, such as installing, is left to a stand-in.
name=${0##*/}
own=/opt/agent/lib
node=@node@
bun=@bun@
deno=@deno@
pwsh=@pwsh@

pause() {
  for length; do
    case $length in
    *[0-9]m) length=$((${length%m} * 60)) ;;
    *[0-9][hd]) length=3600 ;;
    esac
    [ -e "/.pause/${length%s}" ]
  done
}

# deno opens ~/.npmrc as it starts, so it gets its home folder only after that.
start_deno() {
  export __script="$1" __home="$HOME" HOME=/tmp/.deno
  shift
  exec "$deno" run --allow-all --cached-only --no-config --no-lock "$own/deno_start.mjs" "$@"
}

# Returns if no word is a script. Options before it are dropped: they grant permissions, or set up a compiler.
start_script() {
  while [ $# -gt 0 ]; do
    case $1 in
    -c | --config | --env-file | --import-map | -P | --project | --tsconfig) shift ;;
    -* | run | watch) ;;
    *) break ;;
    esac
    [ $# -gt 0 ] && shift
  done
  [ -f "${1-}" ] || return
  case $name in
  bun) [ "$bun" ] && exec "$bun" --no-install --no-env-file "$@" ;;
  deno) [ "$deno" ] && start_deno "$@" ;;
  esac
  # It slows Node's start, and the hook sets it again for children.
  unset NODE_EXTRA_CA_CERTS
  exec "$node" "$@"
}

start_package() {
  while [ $# -gt 0 ]; do
    case $1 in
    -p | --package) shift ;;
    -* | x | exec | dlx) ;;
    bun | bun@* | deno | deno@* | tsx | tsx@* | ts-node | ts-node@*)
      name=${1%%@*}
      shift
      start_script "$@"
      return
      ;;
    *) return ;;
    esac
    [ $# -gt 0 ] && shift
  done
}

# The hook compiles TypeScript, so the options that ask Node for that are not needed, and may be unknown to it.
start_node() {
  while :; do
    case "${1-} ${2-}" in
    --experimental-*-types\ * | --*=tsx* | --*=ts-node*) shift ;;
    -r\ tsx* | -r\ ts-node* | --*\ tsx | --*\ tsx/* | --*\ ts-node/*) shift 2 ;;
    *) exec "$node" "$@" ;;
    esac
  done
}

# Returns if it is given commands and no script.
start_powershell() {
  while [ $# -gt 0 ]; do
    case $1 in
    -[cC] | -[cC]ommand) return ;;
    *.ps1) exec "$pwsh" -NoProfile -File "$own/hook.ps1" "$@" ;;
    esac
    shift
  done
}

case $name in
sleep)
  pause "$@"
  exit 0
  ;;
node) start_node "$@" ;;
pwsh | powershell)
  # It makes folders of its own in these as it starts.
  export XDG_CACHE_HOME=/tmp/.pwsh XDG_CONFIG_HOME=/tmp/.pwsh XDG_DATA_HOME=/tmp/.pwsh
  start_powershell "$@"
  exec "$pwsh" "$@"
  ;;
npx | bunx | pnpm | yarn) start_package "$@" ;;
*)
  case ${1-} in
  x) start_package "$@" ;;
  -e | --eval | eval) shift && exec "$node" -e "$@" ;;
  *) start_script "$@" ;;
  esac
  ;;
esac
exec "$own/absent/${0##*/}" "$@"
