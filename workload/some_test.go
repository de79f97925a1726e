package workload

import "testing"

func TestSomeSendsASubsetInOrder(t *testing.T) {
	columns := []Const{{"a"}, {"b"}, {"c"}}
	d := Definition{Query: Object{
		{Key: "c[]", Value: Some{Of: columns}, Optional: true},
		{Key: "with", Value: Some{Of: columns, Join: new(",")}, Optional: true},
	}}
	equal(t, "none", message(t, d).URL, "/")
	equal(t, "repeated", message(t, d, 1, 0, 1).URL, "/?c%5B%5D=a&c%5B%5D=c")
	equal(t, "joined", message(t, d, 0, 0, 0, 0, 1, 1).URL, "/?with=b%2Cc")
	equal(t, "required in JSON", string(message(t, Definition{Body: Object{{Key: "k", Value: Some{Of: columns}}}}).Body), `{"k":[]}`)

	w := compiled(t, d)
	edits := w[0].Simpler(request(w, 0, 0, 1))
	equal(t, "edits", len(edits), 1)
	equal(t, "the edit", edits[0].Text, "without c[]=b")
}
