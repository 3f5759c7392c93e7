#!/bin/sh
# Builds maestro from this checkout and installs a copy for this user. Run it again to upgrade.
set -eu

usage='usage: sh install.sh [--shell bash|zsh|fish]...'
prefix=$HOME/.local
maestro=$prefix/bin/maestro
copy=$prefix/lib/maestro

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

in_the_way() {
  stop 1 "$1 is not maestro's, so it is left alone. Move it away, and try again."
}
if [ -e "$maestro" ]; then
  case $(readlink "$maestro") in */bin/maestro.js) ;; *) in_the_way "$maestro" ;; esac
fi
if [ -e "$copy" ] && { [ ! -f "$copy/dist/cli.cjs" ] || [ -e "$copy/src" ]; }; then in_the_way "$copy"; fi

echo 'Building...'
checkout=$(dirname -- "$0")
(CDPATH='' cd -- "$checkout" && npm run --silent build) || stop 1 'The build failed. Nothing is installed.'

# The copy is made beside its place, so that a running maestro never sees half of one.
mkdir -p "$prefix/bin" "$prefix/lib"
work=$(mktemp -d "$copy.XXXXXX")
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM
mkdir -p "$work/new/node_modules"
for part in package.json bin dist docs CHANGELOG.md; do cp -R -- "$checkout/$part" "$work/new/"; done
# The bundles hold every other package.
cp -RL -- "$checkout/node_modules/node-pty" "$work/new/node_modules/"
[ ! -d "$checkout/node_modules/keytar" ] || cp -RL -- "$checkout/node_modules/keytar" "$work/new/node_modules/"
rm -rf "$work"/new/node_modules/*/prebuilds/win32-*
[ ! -e "$copy" ] || mv "$copy" "$work/old"
mv "$work/new" "$copy"
ln -sf "$copy/bin/maestro.js" "$maestro"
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
