package campaign

import (
	"cmp"
	"net"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Database is the app's own, in which its slow statements are planned. The zero value is none.
type Database struct {
	// URL is that of a Postgres, and File the absolute path of a SQLite database.
	URL, File string
	// IsUntrusted says that the campaign is a confined one.
	IsUntrusted bool
}

var (
	// databaseScheme also takes the spellings of JDBC and SQLAlchemy, so that the app's own variable can be used.
	databaseScheme = regexp.MustCompile(`^(?i:jdbc:)?([A-Za-z][A-Za-z0-9]+)(?:\+\w+)?:`)
	// poolOptions mean something only to the app's framework. Postgres would refuse them.
	poolOptions = []string{"pool", "encoding", "timeout", "prepared_statements", "checkout_timeout", "reaping_frequency",
		"schema", "connection_limit", "pool_timeout", "pgbouncer", "pool_max_conns", "pool_min_conns"}
	// harmlessOptions name no other host, and no file of the server's.
	harmlessOptions = []string{"sslmode", "search_path", "connect_timeout", "application_name"}
)

// database never quotes the value, which may hold a password.
func (r *reader) database(n *yaml.Node) {
	text := strings.TrimSpace(r.text(n, "database"))
	if text == "" {
		return
	}
	scheme, rest := "", text
	if match := databaseScheme.FindStringSubmatch(text); match != nil {
		scheme, rest = strings.ToLower(match[1]), text[len(match[0]):]
	}
	isFile := slices.Contains([]string{"sqlite", "sqlite3", "file"}, scheme) || (scheme == "" && !strings.Contains(text, "="))
	switch {
	case scheme == "postgres" || scheme == "postgresql" || scheme == "postgis":
		r.postgres(n, "postgres:"+rest)
	case !isFile:
		r.fail(n, "database", "must be a URL like postgres://USER:PASSWORD@HOST/NAME, or the path of a SQLite file; gaprof reads the plans of no other database")
	case r.c.env.confine != nil:
		r.fail(n, "database", "reads a file of the server's; %s", offerIt)
	default:
		r.sqlite(rest, scheme != "")
	}
	if kind := r.c.Traces.Kind; kind != Agent && kind != OTLP {
		r.c.Warnings = append(r.c.Warnings, "`database` is not used, since no statement is seen; add `traces: {agent: URL}` or `traces: {otlp: ADDRESS}`")
	}
}

func (r *reader) sqlite(file string, isURL bool) {
	if isURL {
		file, _, _ = strings.Cut(strings.TrimPrefix(file, "//"), "?")
	}
	if !filepath.IsAbs(file) {
		file = filepath.Join(filepath.Dir(r.c.Path), file)
	}
	absolute, _ := filepath.Abs(file) // Without a working directory, the file is reported as out of reach.
	r.c.Database = Database{File: cmp.Or(absolute, file)}
}

func (r *reader) postgres(n *yaml.Node, address string) {
	u, err := url.Parse(address)
	if err != nil || u.Opaque != "" || u.Fragment != "" {
		r.fail(n, "database", "is no URL like postgres://USER:PASSWORD@HOST/NAME; percent-encode any /, ?, # or %% in the password")
		return
	}
	options := u.Query()
	password, _ := u.User.Password()
	password = cmp.Or(options.Get("password"), password)
	if password != "" {
		r.c.env.hide("DATABASE_PASSWORD", password)
	}
	if schema := options.Get("schema"); schema != "" {
		options.Set("search_path", schema)
	}
	for _, option := range poolOptions {
		options.Del(option)
	}
	u.RawQuery = strings.ReplaceAll(options.Encode(), "+", "%20")
	if r.c.env.confine != nil {
		r.confineDatabase(n, u)
	}
	r.c.Database = Database{URL: u.String(), IsUntrusted: r.c.env.confine != nil}
}

// confineDatabase also writes out the port, which the server's environment could otherwise change.
func (r *reader) confineDatabase(n *yaml.Node, u *url.URL) {
	for option := range u.Query() {
		if !slices.Contains(harmlessOptions, option) {
			r.fail(n, "database", "has an option other than %s; %s", strings.Join(harmlessOptions, ", "), offerIt)
		}
	}
	u.Host = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "5432"))
	if strings.Contains(u.Host, ",") || !r.c.env.confine.allows(u) {
		r.fail(n, "database", "%s is not among the addresses that this server may reach; its operator can add it with --allow-target", u.Host)
	}
}
