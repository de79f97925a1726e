package agent

import (
	"context"
	"net/url"
	"strconv"
	"strings"

	"github.com/gaprof/gaprof/internal/agent/wire"
)

// MainFile returns the file of the app's main function, on the machine that built it.
// After a build with -trimpath it starts with the package's import path.
func (c *Client) MainFile(ctx context.Context) (string, error) {
	reply, err := c.replicas[0].call(ctx, wire.PathSourceMain, nil)
	return string(reply), err
}

// SourceLines returns up to count lines of one of the app's source files, from a line on. They may hold secrets.
func (c *Client) SourceLines(ctx context.Context, file string, from, count int) ([]string, error) {
	form := url.Values{"file": {file}, "from": {strconv.Itoa(from)}, "count": {strconv.Itoa(count)}}
	reply, err := c.replicas[0].call(ctx, wire.PathSourceLines, form)
	if err != nil {
		return nil, err
	}
	lines := strings.Split(string(reply), "\n")
	return lines[:min(len(lines), count)], nil
}
