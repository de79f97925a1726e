package plan

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/gaprof/gaprof/internal/sqltext"
)

// runLimit bounds each statement in the server, which then stops by itself even if gaprof is killed.
const runLimit = 5 * time.Second

// opening makes its settings for the transaction alone, since a pooler may pass the connection on to the app.
var opening = fmt.Sprintf(`BEGIN READ ONLY; SET LOCAL statement_timeout = %d; SET LOCAL lock_timeout = 1000;
	SET LOCAL idle_in_transaction_session_timeout = %d; SAVEPOINT clean`, runLimit.Milliseconds(), timeLimit.Milliseconds())

// namesOnly are the errors whose messages have only names: of a missing table, column or privilege. Others may quote a value.
var namesOnly = []string{"42P01", "42703", "42501"}

// session is a read-only transaction.
type session struct {
	conn *pgconn.PgConn
	// hypoSchema is the quoted schema of HypoPG, if the database has it.
	hypoSchema string
}

func openSession(ctx context.Context, db Database) (*session, error) {
	config, err := pgconn.ParseConfig(db.URL)
	if err != nil {
		return nil, fmt.Errorf("%w: its URL is not one that Postgres knows", ErrUnreachable)
	}
	config.ConnectTimeout, config.RuntimeParams["application_name"] = connectLimit, "gaprof"
	if db.IsUntrusted {
		dropOwnCredentials(config, db.URL)
	}
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("%w: %s", ErrUnreachable, strings.Join(strings.Fields(err.Error()), " "))
	}
	s := &session{conn: conn}
	err = conn.Exec(ctx, opening).Close()
	if err == nil {
		s.hypoSchema, err = s.value(ctx, "SELECT extnamespace::regnamespace::text FROM pg_catalog.pg_extension WHERE extname = 'hypopg'")
	}
	if err != nil {
		s.close(ctx)
		return nil, fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	return s, nil
}

func dropOwnCredentials(config *pgconn.Config, address string) {
	config.Password = ""
	if u, err := url.Parse(address); err == nil {
		config.Password, _ = u.User.Password()
	}
	for _, route := range append(config.Fallbacks, &pgconn.FallbackConfig{TLSConfig: config.TLSConfig}) {
		if route.TLSConfig != nil {
			route.TLSConfig.Certificates = nil
		}
	}
}

func (s *session) close(ctx context.Context) {
	_ = s.conn.Exec(ctx, "ROLLBACK").Close() // Closing the connection rolls back too.
	_ = s.conn.Close(ctx)
}

// value returns the first value of a statement's rows, or nothing. The extended protocol
// refuses a text that has several statements. After a failure the transaction can go on.
func (s *session) value(ctx context.Context, statement string, args ...[]byte) (string, error) {
	got := s.conn.ExecParams(ctx, statement, args, nil, nil, nil).Read()
	if got.Err == nil {
		if len(got.Rows) == 0 || len(got.Rows[0]) == 0 {
			return "", nil
		}
		return string(got.Rows[0][0]), nil
	}
	refusal, isRefusal := errors.AsType[*pgconn.PgError](got.Err)
	if !isRefusal {
		return "", got.Err
	}
	_ = s.conn.Exec(ctx, "ROLLBACK TO clean").Close() // If this fails, so does the next statement.
	if slices.Contains(namesOnly, refusal.Code) {
		return "", errors.New(refusal.Message)
	}
	return "", fmt.Errorf("the server refused it with SQLSTATE %s", refusal.Code)
}

// explain returns the plan of a statement. Without an example, it is the plan for any values.
func (s *session) explain(ctx context.Context, options string, q Query) (*step, error) {
	command := "EXPLAIN (FORMAT JSON, VERBOSE" + options + ") "
	var text string
	var err error
	if q.Example == nil {
		text, err = s.explainGeneric(ctx, command, q.Text)
	} else {
		statement, args := bind(q.Example.Text, q.Example.Args)
		text, err = s.value(ctx, command+statement, args...)
	}
	if err != nil {
		return nil, err
	}
	return readSteps(text)
}

func (s *session) explainGeneric(ctx context.Context, command, statement string) (string, error) {
	tokens := sqltext.Split(statement)
	var nulls []string
	for i, t := range tokens {
		if t.Is("?") {
			nulls = append(nulls, "NULL")
			tokens[i].Text = "$" + strconv.Itoa(len(nulls))
		}
	}
	for _, first := range []string{"SET LOCAL plan_cache_mode = force_generic_plan", "PREPARE gaprof_plan AS " + tokens.String()} {
		if _, err := s.value(ctx, first); err != nil {
			return "", err
		}
	}
	defer s.value(ctx, "DEALLOCATE gaprof_plan") //nolint:errcheck // it fails only with the connection
	if len(nulls) == 0 {
		return s.value(ctx, command+"EXECUTE gaprof_plan")
	}
	return s.value(ctx, command+"EXECUTE gaprof_plan("+strings.Join(nulls, ", ")+")")
}

// bind numbers the named placeholders of a statement, and writes its arguments as text, whose types the server infers.
func bind(statement string, args []any) (string, [][]byte) {
	var texts [][]byte
	for _, arg := range args {
		named, isNamed := arg.(sql.NamedArg)
		if !isNamed {
			texts = append(texts, argumentText(arg))
			continue
		}
		tokens := sqltext.Split(statement)
		if !tokens.Has("@" + named.Name) {
			continue
		}
		texts = append(texts, argumentText(named.Value))
		for i, t := range tokens {
			if t.Text == "@"+named.Name {
				tokens[i].Text = "$" + strconv.Itoa(len(texts))
			}
		}
		statement = tokens.String()
	}
	return statement, texts
}

func argumentText(arg any) []byte {
	data, isBytes := arg.([]byte)
	switch {
	case arg == nil:
		return nil
	case !isBytes:
		return fmt.Append([]byte{}, arg)
	case utf8.Valid(data) && !strings.ContainsAny(string(data), "\x00\\"):
		return append([]byte{}, data...) // It may be meant for a column of text or JSON, and means the same as a bytea.
	}
	return fmt.Appendf(nil, `\x%x`, data)
}
