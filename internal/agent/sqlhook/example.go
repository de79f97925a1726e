package sqlhook

import (
	"database/sql"
	"database/sql/driver"
	"fmt"
	"reflect"
	"strconv"
	"time"

	"github.com/gaprof/gaprof/internal/agent/tracer"
	"github.com/gaprof/gaprof/internal/agent/wire"
)

// exampleTime is a layout that Postgres, MySQL and SQLite all read.
const exampleTime = "2006-01-02 15:04:05.999999999-07:00"

// encodeExample returns an example in the format of package wire. It is nil
// if it is too long, or has an argument that only the app's driver can write.
func encodeExample(query string, args []any) (encoded []byte) {
	// An argument's Value method is the app's code, and must not end the request here.
	defer func() { _ = recover() }()
	data := tracer.AppendText(nil, query)
	for _, arg := range spreadArguments(args) {
		kind, text, ok := describeArgument(arg.Value)
		if !ok {
			return nil
		}
		data = tracer.AppendText(tracer.AppendNumber(tracer.AppendText(data, arg.Name), kind), text)
	}
	if len(data) > wire.MaxExampleBytes {
		return nil
	}
	return data
}

// spreadArguments leaves out the options that pgx takes among its arguments, and opens its maps of named ones.
func spreadArguments(args []any) (spread []sql.NamedArg) {
	for _, arg := range args {
		switch fmt.Sprintf("%T", arg) {
		case "pgx.QueryExecMode", "pgx.QueryResultFormats", "pgx.QueryResultFormatsByOID":
		case "pgx.NamedArgs", "pgx.StrictNamedArgs":
			for name, value := range reflect.ValueOf(arg).Seq2() {
				spread = append(spread, sql.Named(name.String(), value.Interface()))
			}
		case "sql.NamedArg":
			spread = append(spread, arg.(sql.NamedArg))
		default:
			spread = append(spread, sql.NamedArg{Value: arg})
		}
	}
	return spread
}

func describeArgument(arg any) (kind int64, text string, ok bool) {
	value, err := driver.DefaultParameterConverter.ConvertValue(arg)
	if err != nil {
		text, ok = describeArray(reflect.ValueOf(arg))
		return wire.ArgText, text, ok
	}
	switch value := value.(type) {
	case nil:
		return wire.ArgNull, "", true
	case string:
		return wire.ArgText, value, true
	case time.Time:
		return wire.ArgText, value.Format(exampleTime), true
	case int64:
		return wire.ArgInteger, strconv.FormatInt(value, 10), true
	case float64:
		return wire.ArgFloat, strconv.FormatFloat(value, 'g', -1, 64), true
	case bool:
		return wire.ArgBoolean, strconv.FormatBool(value), true
	case []byte:
		return wire.ArgBytes, string(value), true
	}
	return 0, "", false
}

// describeArray writes a slice as an array of Postgres.
func describeArray(list reflect.Value) (text string, ok bool) {
	if list.Kind() != reflect.Slice {
		return "", false
	}
	array := []byte{'{'}
	for i := range list.Len() {
		kind, element, ok := describeArgument(list.Index(i).Interface())
		if !ok || kind == wire.ArgBytes {
			return "", false
		}
		if i > 0 {
			array = append(array, ',')
		}
		if kind == wire.ArgNull {
			array = append(array, "NULL"...)
			continue
		}
		array = append(array, '"')
		for _, c := range []byte(element) {
			if c == '"' || c == '\\' {
				array = append(array, '\\')
			}
			array = append(array, c)
		}
		array = append(array, '"')
	}
	return string(append(array, '}')), true
}
