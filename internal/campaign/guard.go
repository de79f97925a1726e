package campaign

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/workload"
)

var (
	// ownKey names the record itself, and idKey any record.
	ownKey = regexp.MustCompile(`^(?i:id|ids|uuid)$`)
	idKey  = regexp.MustCompile(ownKey.String() + `|[_.-](?i:ids?)$|[a-z](Id|ID)s?$`)
	// idSegment is a number, a UUID or a long hex string, unless it is the version in /api/2.
	idSegment  = regexp.MustCompile(`/(\d+|[[:xdigit:]-]{16,})(\.\w+)?(/|$)`)
	apiVersion = regexp.MustCompile(`/api/\d(\.\d+)?\b`)
)

// guard keeps a request that changes a record to the records of its own sequence. The record
// is the last slot of the path, or else an id that is typed into the path, or one in the query or the body.
func (r *reader) guard(l *listed) {
	var records []workload.Value
	var fixed strings.Builder
	for _, part := range l.Path {
		switch part := part.(type) {
		case workload.Const:
			fixed.WriteString(part.Value.(string))
		case workload.Secret:
			fixed.WriteString(part.Value.(string))
		default:
			records = []workload.Value{part}
		}
	}
	if records == nil {
		records = slices.Concat(ids(l.Query, "", false), ids(l.Body, "", false))
		if idSegment.MatchString(apiVersion.ReplaceAllString(fixed.String(), "")) {
			records = append(records, l.Path)
		}
		l.Own = l.Needs()
	}
	for _, record := range records {
		names, ok := savedNames(record)
		l.Own = append(l.Own, names...)
		if !ok {
			r.refuse(l, "changes records that the run did not create; take its id from the `save` of a POST, or add `existing: true`")
		}
	}
}

// ids returns the values in v, which stands under key, that name a record. A body that is an array of plain values is all ids.
func ids(v workload.Value, key string, inArray bool) (found []workload.Value) {
	switch v := v.(type) {
	case nil:
		return nil
	case workload.Object:
		for _, field := range v {
			found = append(found, ids(field.Value, field.Key, false)...)
		}
		return found
	case workload.Named:
		return ids(v.Value, key, inArray)
	case workload.Array, workload.Some, workload.List, workload.Choice:
		if idKey.MatchString(key) {
			break
		}
		_, isChoice := v.(workload.Choice)
		for _, part := range parts(v) {
			found = append(found, ids(part, key, inArray || !isChoice)...)
		}
		return found
	case workload.Const, workload.Secret, workload.Private:
		// A fixed tenant_id says where the record is, not which.
		if !ownKey.MatchString(key) && key != "" {
			return nil
		}
	}
	if idKey.MatchString(key) || (key == "" && inArray) {
		return []workload.Value{v}
	}
	return nil
}

// savedNames returns the saved names that a value consists of, if it consists of nothing else.
func savedNames(v workload.Value) (names []string, ok bool) {
	switch v := v.(type) {
	case workload.Saved:
		return []string{string(v)}, true
	case workload.Named, workload.Array, workload.List, workload.Choice:
		for _, part := range parts(v) {
			more, ok := savedNames(part)
			names = append(names, more...)
			if !ok {
				return nil, false
			}
		}
		return names, true
	}
	return nil, false
}
