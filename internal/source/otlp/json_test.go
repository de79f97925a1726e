package otlp

import "testing"

func TestNullInJSONIsTheDefault(t *testing.T) {
	batch, err := UnmarshalJSON([]byte(`{"resourceSpans": [{"resource": null, "scopeSpans": [{"spans": [{
		"parentSpanId" : null, "traceId": "5b8efff798038103d269b633813fc60c", "spanId": "eee19b7ec3c1b174", "kind": null,
		"name": "a {\"b\":null}", "flags": null, "endTimeUnixNano": "7", "links": [{"traceId": null, "spanId": null}], "status": null}]}]}]}`))
	if err != nil {
		t.Fatal(err)
	}
	s := batch.ResourceSpans().At(0).ScopeSpans().At(0).Spans().At(0)
	if !s.ParentSpanID().IsEmpty() || s.SpanID().String() != "eee19b7ec3c1b174" || s.Name() != `a {"b":null}` || s.EndTimestamp() != 7 {
		t.Errorf("got %q with the id %v under %v", s.Name(), s.SpanID(), s.ParentSpanID())
	}
}
