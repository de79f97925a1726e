package tree

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
)

// JSON reads one JSON value. Its errors give the line and never quote the text, which may hold a credential.
func JSON(data []byte) (*Node, error) {
	if line := pastMaxNodes(data); line > 0 {
		return nil, tooMany(line)
	}
	p := jsonParser{data: data, dec: json.NewDecoder(bytes.NewReader(data)), line: 1}
	p.dec.UseNumber()
	root, err := p.value(0)
	if err != nil {
		return nil, err
	}
	if _, err := p.dec.Token(); !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("line %d: text follows the end of the JSON document; remove it", p.currentLine())
	}
	return root, nil
}

// pastMaxNodes returns the line on which a document passes maxNodes, or 0. Counting is far quicker than building.
func pastMaxNodes(data []byte) int {
	nodes, quoted := 0, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case !quoted && (c == ',' || c == '[' || c == '{'):
			nodes++
			if nodes > maxNodes {
				return 1 + bytes.Count(data[:i], []byte{'\n'})
			}
		}
	}
	return 0
}

type jsonParser struct {
	data []byte
	dec  *json.Decoder
	// line is the line of data[counted].
	line    int
	counted int64
}

func (p *jsonParser) currentLine() int {
	offset := p.dec.InputOffset()
	p.line += bytes.Count(p.data[p.counted:offset], []byte{'\n'})
	p.counted = offset
	return p.line
}

func (p *jsonParser) token() (json.Token, error) {
	token, err := p.dec.Token()
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return nil, fmt.Errorf("line %d: the JSON ends too early; export the file again", p.currentLine())
	case err != nil:
		return nil, fmt.Errorf("line %d: not valid JSON; correct it or export the file again", p.currentLine())
	}
	return token, nil
}

func (p *jsonParser) value(depth int) (*Node, error) {
	token, err := p.token()
	if err != nil {
		return nil, err
	}
	n := &Node{Line: p.currentLine()}
	switch token := token.(type) {
	case string:
		n.Kind, n.Text = String, token
	case json.Number:
		n.Kind, n.Text = Number, token.String()
	case bool:
		n.Kind, n.Text = Bool, strconv.FormatBool(token)
	case json.Delim:
		n.Kind = List
		if token == '{' {
			n.Kind = Map
		}
		return n, p.members(n, depth+1)
	}
	return n, nil
}

func (p *jsonParser) members(n *Node, depth int) error {
	if depth > MaxDepth {
		return tooDeep(n.Line)
	}
	for p.dec.More() {
		if n.Kind == Map {
			token, err := p.token()
			if err != nil {
				return err
			}
			key, _ := token.(string) // the decoder gives nothing else here
			n.Keys = append(n.Keys, key)
		}
		item, err := p.value(depth)
		if err != nil {
			return err
		}
		n.Items = append(n.Items, item)
	}
	_, err := p.token()
	return err
}
