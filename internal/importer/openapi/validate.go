package openapi

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/getkin/kin-openapi/openapi2"
	"github.com/getkin/kin-openapi/openapi2conv"
	"github.com/getkin/kin-openapi/openapi3"

	"github.com/gaprof/gaprof/internal/importer/tree"
)

// Validation cannot be interrupted, and its time grows faster than the document, so a larger one goes without.
const maxValidatedNodes = 10_000

// validate returns the first fault that kin-openapi finds in a description, or "".
func validate(doc *tree.Node, swagger bool) (fault string) {
	room := maxValidatedNodes
	plain := plainValue(doc, &room)
	if room < 0 {
		return ""
	}
	defer func() {
		if recover() != nil { // the library trusts its input more than a user's file deserves
			fault = "it could not be checked"
		}
	}()
	data, err := json.Marshal(plain)
	var loaded *openapi3.T
	if err == nil {
		loaded, err = load(data, swagger)
	}
	if err == nil {
		// Its messages about examples and defaults quote them, and they may be credentials.
		err = loaded.Validate(context.Background(), openapi3.DisableExamplesValidation(),
			openapi3.DisableSchemaDefaultsValidation(), openapi3.DisableSchemaPatternValidation())
	}
	if err == nil {
		return ""
	}
	fault, _, _ = strings.Cut(err.Error(), "\n")
	if strings.Contains(fault, "://") { // a URL may hold a password
		return "a URL or a $ref in it is faulty"
	}
	return fault
}

func load(data []byte, swagger bool) (*openapi3.T, error) {
	if !swagger {
		return openapi3.NewLoader().LoadFromData(data)
	}
	var old openapi2.T
	if err := json.Unmarshal(data, &old); err != nil {
		return nil, err
	}
	return openapi2conv.ToV3(&old)
}

// plainValue converts a node for encoding/json, until room runs out.
func plainValue(n *tree.Node, room *int) any {
	*room--
	if *room < 0 {
		return nil
	}
	switch n.Kind {
	case tree.Map:
		object := make(map[string]any, len(n.Keys))
		for key, item := range n.Pairs() {
			object[key] = plainValue(item, room)
		}
		return object
	case tree.List:
		list := make([]any, len(n.Items))
		for i, item := range n.Items {
			list[i] = plainValue(item, room)
		}
		return list
	case tree.Number:
		return json.Number(n.Text)
	case tree.Bool:
		return n.True()
	case tree.String:
		return n.Text
	}
	return nil
}
