package agent

import (
	"context"

	"github.com/gaprof/gaprof/internal/agent/wire"
)

// MainFile returns the file of the app's main function, on the machine that built it.
// After a build with -trimpath it starts with the package's import path.
func (c *Client) MainFile(ctx context.Context) (string, error) {
	reply, err := c.replicas[0].call(ctx, wire.PathSourceMain, nil)
	return string(reply), err
}
