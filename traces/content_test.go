package traces

import "testing"

func TestContentOf(t *testing.T) {
	for body, want := range map[string]Content{
		`{"items": [1]}`:                        JSON,
		`{"id": 7}`:                             JSON,
		`{"tags": [], "items": [{"more": []}]}`: JSON,
		` {"data": {"items": []}, "total": 0}`:  NoRows,
		`[]`:                                    NoRows,
		"\n<!DOCTYPE html><title>Sign in":       HTML,
		"id,name\n1,ann":                        Other,
		"":                                      Other,
	} {
		if got := ContentOf([]byte(body)); got != want {
			t.Errorf("%q is %q, want %q", body, got, want)
		}
	}
}
