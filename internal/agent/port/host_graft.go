//go:build ignore

package port

// processAgent is nil unless the app was started with GAPROF_AGENT.
var processAgent *Agent

func init() { processAgent = FromEnvironment() }
