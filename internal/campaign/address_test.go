package campaign

import "testing"

func TestTheAddressHasNoVariablesValueInItsPath(t *testing.T) {
	env := map[string]string{"PORT": "8090", "TENANT": "acme", "API": "http://127.0.0.1:9/api/v1", "SHARED": "http://127.0.0.1:9/t/a4711"}
	for written, want := range map[string]string{
		"http://127.0.0.1:${PORT}/":            "http://127.0.0.1:8090",
		"http://127.0.0.1:${PORT}/t/${TENANT}": "http://127.0.0.1:8090/t/${TENANT}",
		"${API}":                               "http://127.0.0.1:9/api/v1",
		"${SHARED}":                            "http://127.0.0.1:9/${SHARED#*//*/}",
	} {
		c, err := Parse("c.yaml", []byte("target: "+written+"\nrequests: [{get: /}]"), Options{Env: env})
		must(t, err)
		equal(t, written, c.Address, want)
		_, err = Outline(c.Path, c.Source, c.Address, nil, nil, Options{})
		must(t, err)
	}
}
