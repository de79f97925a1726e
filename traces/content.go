package traces

import (
	"bytes"
	"encoding/json"
	"net/http"
	"strings"
)

// Content is the sort of body that a response has. It tells a page from the data that was due, where both come with status 200.
type Content string

// The sorts of content. The empty one is not known.
const (
	JSON Content = "json"
	// NoRows is JSON that has lists, all of them empty.
	NoRows Content = "no-rows"
	HTML   Content = "html"
	Other  Content = "other"
)

// maxNoRows bounds the body that is parsed. An empty list with its counts and links is far smaller.
const maxNoRows = 1024

// ContentOf looks at a body, or at the start of one.
func ContentOf(body []byte) Content {
	body = bytes.TrimSpace(body)
	if !bytes.HasPrefix(body, []byte("{")) && !bytes.HasPrefix(body, []byte("[")) {
		if strings.HasPrefix(http.DetectContentType(body), "text/html") {
			return HTML
		}
		return Other
	}
	var document any
	if len(body) > maxNoRows || !bytes.Contains(body, []byte("]")) || json.Unmarshal(body, &document) != nil {
		return JSON
	}
	if lists, rows := countRows(document); lists > 0 && rows == 0 {
		return NoRows
	}
	return JSON
}

func countRows(value any) (lists, rows int) {
	switch value := value.(type) {
	case []any:
		return 1, len(value)
	case map[string]any:
		for _, field := range value {
			fieldLists, fieldRows := countRows(field)
			lists, rows = lists+fieldLists, rows+fieldRows
		}
	}
	return lists, rows
}
