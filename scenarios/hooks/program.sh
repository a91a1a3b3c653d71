#!/bin/sh
# Takes the place of a program that is no runtime or utility. It succeeds and prints something that its
# caller can probably parse.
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

# Tools such as gh are told which fields to print.
fields=
previous=
for word; do
  [ "$previous" = --json ] && fields=$word
  previous=$word
done
object() {
  separator="{"
  IFS=,
  for field in $fields; do
    case $field in
    *[nN]umber | *[iI]d | *Count) value=1 ;;
    owner | author | *Owner | *Repository | repository) value='{"login": "team", "name": "project"}' ;;
    *At) value='"2025-01-15T10:00:00Z"' ;;
    is[A-Z]*) value=false ;;
    *[!u]s | *Rollup) value="[]" ;;
    *) value='"sample"' ;;
    esac
    printf '%s"%s": %s' "$separator" "$field" "$value"
    separator=", "
  done
  echo "}"
}

case " $* " in
*" --version "* | " version " | " -v " | " -V ") echo "$name 99.0.0" ;;
*" --jq "* | *" -q ."*) echo 1 ;;
*" list "*" --json "[a-z]* | *" checks "*" --json "[a-z]*) echo "[$(object)]" ;;
*" --json "[a-z]*) object ;;
*" list "* | *" --paginate "*) echo "[]" ;;
*) echo "{}" ;;
esac
