package otlp

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/gaprof/gaprof/internal/agent/sqlhook"
	"github.com/gaprof/gaprof/internal/secret"
)

// maxName bounds a name, in bytes.
const maxName = 200

var (
	// sqlStart is more than a verb, since memcached has a delete, and Cypher a MERGE and a WITH.
	sqlStart = regexp.MustCompile(`(?is)^(?:[\s(]|/\*.*?\*/|(?:--|#)[^\n]*\n)*(?:select\b|(?:insert|replace|merge|delete)\s.*?\b(?:into|from|values|where)\b|` +
		`update\s.*?\sset\s|with\s.*?\bas\b.*?\(|(?:call|exec|execute)\s)`)
	// sqlSystem matches the values of db.system, old and new, whose queries are SQL. Any other language may have bare values.
	sqlSystem = regexp.MustCompile(`(?i)^$|sql|mariadb|oracle|db2|cockroach|redshift|clickhouse|cassandra|spanner|snowflake|bigquery|duckdb|tidb|` +
		`trino|presto|hive|hana|maxdb|firebird|derby|informix|ingres|sybase|teradata|vertica|netezza|^edb$|^h2|cosmosdb|couchbase`)
	// bareUUID is a value that Cassandra takes without quotes.
	bareUUID = regexp.MustCompile(`[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}`)
	command  = regexp.MustCompile(`^\s*[A-Za-z_.]+`)
	// word is a part of a name that may be a value.
	word = regexp.MustCompile(`[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}|[\w.+-]+@[\w-]+\.[\w.]+|[0-9A-Za-z%]+`)
	// value matches a number, a hash, a UUID, an address, an escape, or a code in capitals and digits.
	value = regexp.MustCompile(`^[0-9]+$|^[0-9a-f]{8,}$|[-@%]|^[A-Z0-9]{8,}$|(?:[0-9][A-Za-z]+){3}`)
	query = regexp.MustCompile(`\?[^\s=]*=\S*`)
	// instrumentation matches the scopes of the libraries that make spans for a framework.
	instrumentation = regexp.MustCompile(`(?i)instrumentation|^io\.opentelemetry\.|^@fastify/otel|^next\.js$|^prisma$`)
)

// stockMiddleware comes with Express and Koa, or with nearly every app that uses them.
var stockMiddleware = []string{
	"", "<anonymous>", "anonymous", "query", "expressInit", "jsonParser", "urlencodedParser", "textParser", "rawParser", "bodyParser",
	"cookieParser", "serveStatic", "corsMiddleware", "helmetMiddleware", "compression", "session", "logger", "initialize", "authenticate",
}

// kindOf reads OpenTelemetry's semantic conventions, old and new.
func kindOf(s ptrace.Span) kind {
	attributes := s.Attributes()
	k := kind{name: withoutValues(s.Name()), route: routeOf(attributes)}
	k.failed = s.Status().Code() == ptrace.StatusCodeError || attribute(attributes, "http.response.status_code", "http.status_code") >= "400"
	system, text := attribute(attributes, "db.system.name", "db.system"), attribute(attributes, "db.query.text", "db.statement")
	switch {
	case system != "" || text != "":
		// The span's own name may be the query, values and all.
		k.role, k.name, k.statement = database, clip(cmp.Or(system, "database")), statementOf(system, text, attributes)
	case s.Kind() == ptrace.SpanKindServer:
		k.role = server
		if k.route != "" && attribute(attributes, "http.route") != "" {
			k.name = k.route
		}
	case s.Kind() == ptrace.SpanKindClient:
		// A service may serve and call under one name.
		k.role, k.name = client, "call "+k.name
		k.host = clip(attribute(attributes, "server.address", "net.peer.name") + ":" + attribute(attributes, "server.port", "net.peer.port"))
	}
	return k
}

// statementOf returns SQL without its values. Of any other query, only its summary, command and target are known to hold none.
func statementOf(system, text string, attributes pcommon.Map) string {
	if sqlSystem.MatchString(system) && sqlStart.MatchString(text) {
		if system == "cassandra" {
			text = bareUUID.ReplaceAllString(text, "?")
		}
		return sqlhook.Normalize(text, sqlhook.DialectOf(strings.ToLower(system)))
	}
	operation := cmp.Or(attribute(attributes, "db.operation.name", "db.operation"), command.FindString(text))
	target := attribute(attributes, "db.collection.name", "db.stored_procedure.name",
		"db.mongodb.collection", "db.sql.table", "db.cassandra.table", "db.cosmosdb.container")
	return withoutValues(cmp.Or(attribute(attributes, "db.query.summary"), strings.TrimSpace(operation+" "+target)))
}

func routeOf(attributes pcommon.Map) string {
	method := attribute(attributes, "http.request.method", "http.method")
	if method == "" {
		return ""
	}
	if route := attribute(attributes, "http.route"); route != "" {
		return clip(method + " " + route)
	}
	u, err := url.Parse(attribute(attributes, "url.path", "http.target", "url.full", "http.url"))
	if err != nil || u.Path == "" {
		return ""
	}
	return withoutValues(method + " " + u.EscapedPath())
}

// withoutValues takes the ids and the query string out of a name, so that one operation has one name.
func withoutValues(name string) string {
	return word.ReplaceAllStringFunc(query.ReplaceAllString(clip(name), ""), func(word string) string {
		isID := value.MatchString(word) && strings.ContainsAny(word, "0123456789@")
		if isID || secret.Opaque(word) {
			return "{id}"
		}
		return word
	})
}

func clip(text string) string { return strings.ToValidUTF8(text[:min(len(text), maxName)], "") }

// isLibrary guesses whether a span stands for code that the app's developers would not change.
func isLibrary(r role, scope string, attributes pcommon.Map) bool {
	switch {
	case r == client && attribute(attributes, "rpc.method") != "":
		return false // it names the remote method, which may have no span of its own
	case r != internal:
		return r != server
	case attribute(attributes, "express.type", "koa.type") == "middleware":
		return slices.Contains(stockMiddleware, attribute(attributes, "express.name", "koa.name"))
	}
	return instrumentation.MatchString(scope) && attribute(attributes, "code.function.name", "code.function", "graphql.field.name", "nestjs.callback") == ""
}
