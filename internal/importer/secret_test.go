package importer_test

import (
	"strings"
	"testing"
)

// Each value that must stay hidden has q7x4 in it, or is the card's number.
const (
	opaqueToken = "Lq7x4mWvZ9Kp0Aa1Bb2Cc3Dd"
	cardNumber  = "4012888888881881"
	opaqueID    = "JpgK8mYvG2fQ4sT9aBcDeF"
)

func TestARecordingsTokensAndCardsAreNotWritten(t *testing.T) {
	page := `<form action="/find"><input name=q><input type=hidden name=ctx value=` + opaqueToken + `><input type=hidden name=me value="q7x4@example.org">` +
		`<select name=for><option>all<option>q7x4@example.org<option>` + cardNumber + `</select></form>`
	for _, source := range []string{
		"/d/" + opaqueToken, "/files/7/" + opaqueToken + ".pdf", "/reset/7/q7x4a1b2c3d4e5", "/a?t=" + opaqueToken, "/a?key=q7x4abc",
		"/a?next=%2Fd%2F" + opaqueToken, "/cards/" + cardNumber, "/a?n=" + cardNumber, "/a?n=1\n/a?n=" + cardNumber,
		"curl a.test/a -H 'X-Device: " + opaqueToken + "'", "curl a.test/a -H 'X-Pay: " + cardNumber + "'",
		`curl a.test/a --json '{"a": {"number": ` + cardNumber + `, "b": ["` + opaqueToken + `"]}}'`,
		"curl a.test/a -d pan=" + cardNumber + " -d form_build=" + opaqueToken,
		`curl a.test/a -H 'Content-Type: text/xml' -d '<a><b>` + opaqueToken + `</b><c>` + cardNumber + `</c></a>'`,
		`curl a.test/q --json '{"query": "{a(t: \"` + opaqueToken + `\") {b}}"}'`,
		`{"log": {"entries": [{"request": {"method": "GET", "url": "http://a.test/"}, "response": {"status": 200, ` +
			`"content": {"mimeType": "text/html", "text": "` + strings.ReplaceAll(page, `"`, `\"`) + `"}}}]}}`,
	} {
		imported := importText(t, source)
		written := string(imported.Campaign("c"))
		if strings.Contains(written, "q7x4") || strings.Contains(written, cardNumber[:12]) || !strings.Contains(written, "${TARGET_") {
			t.Errorf("%s gave\n%s", source, written)
		}
	}
}

func TestARecordingsIDsAndWordsAreKept(t *testing.T) {
	for source, want := range map[string]string{
		"/memos/" + opaqueID:        opaqueID,
		"/a?parent_id=" + opaqueID:  opaqueID,
		"/a?cursor=" + opaqueToken:  opaqueToken,
		"/a?key=title\n/a?key=date": "[title, date",
		"/auth/session/new":         "/auth/session/new",
		"/a?v=%3E%3D2.1.0+%3C3.0.0": ">=2.1.0 <3.0.0",
		"/a?q=Basic+authentication": "Basic authentication",
	} {
		if written := string(importText(t, source).Campaign("c")); !strings.Contains(written, want) {
			t.Errorf("%s gave\n%s", source, written)
		}
	}
}

func TestATokenInTheTargetIsNotWritten(t *testing.T) {
	imported, err := tryText("http://127.0.0.1:9/s/"+opaqueToken, "/a")
	if err != nil {
		t.Fatal(err)
	}
	if written := string(imported.Campaign("c")); !strings.Contains(written, "target: http://127.0.0.1:9/s/${TARGET_PATH_TOKEN}") {
		t.Errorf("got\n%s", written)
	}
}
