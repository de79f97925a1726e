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

// openSources reaches the sources that a campaign names. With an error, it returns those that are open.
func openSources(ctx context.Context, t campaign.Traces, warn func(string)) ([]source.Source, error) {
	first, err := openSource(ctx, t, warn)
	if err != nil {
		return nil, err
	}
	if t.Sampler != nil {
		sampler, err := openSource(ctx, *t.Sampler, warn)
		if err != nil {
			return []source.Source{first}, err
		}
		return []source.Source{first, sampler}, nil
	}
	// An agent may have a sampler of its own.
	if agent, ok := first.(interface{ Sampler() source.Sampler }); ok {
		if sampler := agent.Sampler(); sampler != nil {
			return []source.Source{first, sampler}, nil
		}
	}
	return []source.Source{first}, nil
}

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
