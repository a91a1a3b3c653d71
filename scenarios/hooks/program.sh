#!/bin/sh
# Takes the place of a program that is not installed, or that only installs things. It succeeds and prints something
# that its caller can probably parse.
name=${0##*/}
[ -e "/.note/stand-in $name" ]

case "$name $1" in
"uv run" | "poetry run" | "pipenv run")
  shift
  while [ $# -gt 0 ]; do
    case $1 in
    --with | --python | -p | --project | --directory | --with-requirements | --extra | --group) shift 2 ;;
    -m | *.py) exec python3 "$@" ;;
    -*) shift ;;
    *) exec "$@" ;;
    esac
  done
  ;;
esac

case " $* " in
*" --version "* | " version " | " -v " | " -V ") echo "$name 99.0.0" ;;
*" list "* | *" --paginate "*) echo "[]" ;;
*) echo "{}" ;;
esac
