//go:build ignore

package port

// processAgent is nil unless the app was started with GAPROF_AGENT.
var processAgent *Agent

func init() { processAgent = FromEnvironment() }

// IsStarted and ServeTagged are for servers other than net/http, whose patches reach them by linkname.
func IsStarted() bool { return processAgent != nil }

// ServeTagged runs a request's handler. tag is its wire.TraceHeader, or empty.
func ServeTagged(tag string, handle func()) {
	end := markTag(tag)
	if finish := processAgent.observeTag(tag); finish != nil {
		defer finish()
	}
	if end != nil {
		defer end()
	}
	handle()
}
