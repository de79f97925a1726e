package campaign

import "go.yaml.in/yaml/v4"

// Start is the command that starts the app, and its settings.
type Start struct{}

func (r *reader) start(_, _ *yaml.Node) {}
