#!/bin/sh
# Builds maestro from this checkout and installs a copy for this user. Run it again to upgrade.
set -eu

usage='usage: sh install.sh [--shell bash|zsh|fish]...'
prefix=$HOME/.local
maestro=$prefix/bin/maestro

stop() {
  printf 'install.sh: %s\n' "$2" >&2
  exit "$1"
}

is_supported() {
  case $1 in bash | zsh | fish) ;; *) return 1 ;; esac
}

shells=
add_shell() {
  is_supported "$1" || stop 2 "There are no completions for \"$1\". Choose from: bash, zsh, fish."
  shells="$shells $1"
}

while [ $# -gt 0 ]; do
  case $1 in
    --shell)
      [ $# -gt 1 ] || stop 2 "--shell needs a value. $usage"
      add_shell "$2"
      shift
      ;;
    --shell=*) add_shell "${1#--shell=}" ;;
    -h | --help)
      echo "$usage"
      exit 0
      ;;
    *) stop 2 "There is no option \"$1\". $usage" ;;
  esac
  shift
done

login_shell=${SHELL:-}
login_shell=${login_shell##*/}
if [ -z "$shells" ] && is_supported "$login_shell"; then shells=$login_shell; fi

for program in node npm; do
  command -v "$program" >/dev/null || stop 1 "There is no $program on your PATH. Install Node 20.19 or later."
done
node -e 'const [major, minor] = process.versions.node.split(".").map(Number);
  process.exit(major > 20 || (major === 20 && minor >= 19) ? 0 : 1)' ||
  stop 1 "maestro needs Node 20.19 or later, and this is $(node --version)."

if [ -e "$maestro" ] && [ "$(readlink "$maestro")" != ../lib/node_modules/maestro/bin/maestro.js ]; then
  stop 1 "$maestro is another program, so it is left alone. Move it away, and try again."
fi

checkout=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM

echo 'Building...'
# Packing builds. Unlike the folder, which npm would only link to, a tarball is copied.
(cd "$checkout" && npm pack --ignore-scripts=false --loglevel=error --pack-destination "$work" >/dev/null)
npm install --global --prefix "$prefix" --ignore-scripts --prefer-offline --no-audit --no-fund --loglevel=error \
  "$work"/maestro-*.tgz >/dev/null
echo "Installed maestro $("$maestro" --version) as $maestro"

# Prints an expression of the reply to a verb.
tell() {
  expression=$1
  shift
  reply=$("$maestro" "$@" --json) || return
  printf '%s' "$reply" | node -p "const reply = JSON.parse(fs.readFileSync(0)); $expression"
}

config=$(tell reply.configFile daemon status)
if [ ! -e "$config" ] && [ ! -L "$config" ]; then
  (umask 077 && mkdir -p -- "$(dirname -- "$config")" && echo '{}' >"$config")
fi
printf 'Settings: %s\n' "$config"

# A file that is in the way of one step does not hold up the others.
failed=0
tell '[`Unit: ${reply.unit.file} (${reply.unit.state})`, reply.note, ...(reply.commands ?? [])].filter(Boolean).join("\n  ")' \
  daemon install || failed=1
for shell in $shells; do
  tell '`Completions: ${reply.file}\n  ${reply.note}`' completions "$shell" --install || failed=1
done
[ -n "$shells" ] || echo "No completions for your shell, \"$login_shell\". --shell bash, zsh or fish installs them."

case :$PATH: in
  *:"$prefix/bin":* | *:"$prefix/bin/":*) ;;
  *) printf '%s is not on your PATH. Add it in the start-up file of your shell.\n' "$prefix/bin" ;;
esac
echo 'Next: maestro doctor'
exit "$failed"
