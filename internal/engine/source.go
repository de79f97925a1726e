package engine

import (
	"context"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/source"
	"github.com/gaprof/gaprof/internal/source/agent"
	"github.com/gaprof/gaprof/internal/source/jvm"
	"github.com/gaprof/gaprof/internal/source/node"
	"github.com/gaprof/gaprof/internal/source/otlp"
	"github.com/gaprof/gaprof/internal/source/pprof"
	"github.com/gaprof/gaprof/internal/source/python"
)

// openSource reaches the source that a campaign names.
func openSource(ctx context.Context, t campaign.Traces, warn func(string)) (source.Source, error) {
	config := source.Config{PID: t.PID, Token: t.Token, Frames: source.Frames{App: t.App, Library: t.Library}, Warn: warn}
	if t.PID == 0 {
		config.Address = t.Addresses[0]
	}
	switch t.Kind {
	case campaign.Pprof:
		return pprof.Dial(ctx, config)
	case campaign.OTLP:
		return otlp.Listen(ctx, config)
	case campaign.JVM:
		return jvm.Dial(ctx, config)
	case campaign.Node:
		return node.Dial(ctx, config)
	case campaign.Python:
		return python.Dial(ctx, config)
	}
	client, err := agent.Dial(ctx, t.Addresses, t.Token)
	if err != nil {
		return nil, err
	}
	return client, nil
}
