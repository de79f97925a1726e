// Package bench has the benchmarks that need a real app: what the agent and a
// traced run cost on PocketBase. Its subpackages measure how much gaprof finds.
package bench
