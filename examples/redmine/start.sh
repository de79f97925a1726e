#!/bin/bash
# Serves Debian's Redmine with sample data on loopback, under `gaprof exec`, until Ctrl-C. Run it as root.
# Its database lives in a temporary folder, and is deleted at the end.
set -euo pipefail

port=${PORT:-3000} database_port=${DATABASE_PORT:-5433} agent=${GAPROF_AGENT:-127.0.0.1:7171}
password=example-password salt=example-salt
seed=$(dirname "$(readlink -f "$0")")/seed.sql
postgres=$(find /usr/lib/postgresql -name pg_ctl -printf '%h\n' 2>/dev/null | sort -V | tail -1 || true)
if [ ! -d /usr/share/redmine ] || [ -z "$postgres" ] || ! command -v puma >/dev/null || ! command -v gaprof >/dev/null; then
  echo "Put gaprof on the PATH, and install the packages that README.md lists." >&2
  exit 2
fi

work=$(mktemp -d) server=
as() { setpriv --reuid "$1" --regid "$1" --init-groups "${@:2}"; }
finish() {
  if [ -n "$server" ]; then kill "$server" 2>/dev/null && wait "$server" || true; fi
  as postgres "$postgres/pg_ctl" --pgdata "$work/database" --mode immediate --silent stop || true
  rm -rf "$work"
}
trap finish EXIT
trap 'exit 130' INT TERM
chmod 755 "$work"
install -m 755 "$(command -v gaprof)" "$work/gaprof" # where the app's user can run it
install -d -o postgres "$work/database"
install -d -o www-data "$work/home"
cd /usr/share/redmine

echo "Starting Postgres on port $database_port"
as postgres "$postgres/initdb" --pgdata "$work/database" --username redmine --auth trust --encoding UTF8 --no-locale --no-sync >/dev/null
as postgres "$postgres/pg_ctl" --pgdata "$work/database" --log "$work/database/log" --wait --silent start \
  --options "-c listen_addresses=127.0.0.1 -c port=$database_port -c unix_socket_directories=$work/database -c fsync=off"

# Debian's Gemfile names no web server, so this one adds puma to it.
cat >"$work/home/Gemfile" <<GEMS
eval_gemfile "/usr/share/redmine/Gemfile"
gem "puma"
GEMS
export DATABASE_URL=postgres://redmine@127.0.0.1:$database_port/postgres
export HOME=$work/home BUNDLE_GEMFILE=$work/home/Gemfile RAILS_ENV=production REDMINE_LANG=en LANG=C.UTF-8 SCHEMA=$work/home/schema.rb

echo "Creating the tables and the sample data, which takes about a minute"
as www-data bundle install --local --quiet
as www-data bundle exec rake db:migrate >/dev/null
as www-data bundle exec rake redmine:load_default_data >/dev/null
digest() { printf %s "$1" | sha1sum | cut -d' ' -f1; }
psql "$DATABASE_URL" --quiet --no-psqlrc --output /dev/null --set ON_ERROR_STOP=1 \
  --set salt="$salt" --set digest="$(digest "$salt$(digest "$password")")" --file "$seed"

cat <<NEXT
Once puma listens, run this in another terminal:
  TARGET_USER=tester TARGET_PASSWORD=$password gaprof run http://127.0.0.1:$port --login /login --agent http://$agent --database $DATABASE_URL
NEXT
GAPROF_AGENT=$agent setpriv --reuid www-data --regid www-data --init-groups \
  "$work/gaprof" exec -- bundle exec puma --config - --bind "tcp://127.0.0.1:$port" config.ru &
server=$!
wait "$server"
